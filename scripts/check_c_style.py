"""Checks C files against nginx's format and the order of the module's layers.

No formatter reproduces nginx's style, so this finds the common slips instead.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

Findings = Iterator[tuple[int, str]]

MAX_COLUMNS = 80
MAX_LINES = 900
MAX_FILES_IN_FOLDER = 28

MODULE = "ngx_atp_module"

# A layer includes only itself and those after it. model/ does no I/O, so it
# stands after store/ and net/, which have no use for it either.
LAYERS = [
    "worker",
    "conf",
    "api",
    "schedule",
    "builtin",
    "turn",
    "document",
    "team",
    "tool",
    "store",
    "net",
    "model",
    "codec",
    "stats",
]

TYPE_DEFINITION = re.compile(r"^(?:\} (\w+_[te]);|struct (\w+)_s \{)", re.MULTILINE)

LITERAL_OR_COMMENT = re.compile(
    r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|/\*.*?\*/|//[^\n]*""", re.DOTALL
)

TEXT_RULES = {
    r"\t": "a tab",
    r"\s$": "white space at the end of the line",
    rf"^.{{{MAX_COLUMNS + 1}}}": f"longer than {MAX_COLUMNS} columns",
}

CODE_RULES = {
    r"//": "a // comment",
    r"\b(if|for|while|switch|return)\(": "no space after the keyword",
    r"\)\{|\}else|else\{": "no space beside the brace",
    r"^\s*else\b": '"else" belongs on the line of its "}"',
    r"\bfor \((\w+ +)+\**\w+ =": "a declaration inside a for",
    r",[^\s]": "no space after the comma",
    r"^\s*(if|for) \(.*\) [^{}]*\w[^{}]*;$(?<!\);)": "a body without braces",
    r"^[a-z].*\) \{$": "a function's brace belongs on its own line",
}


def blank_out(source: str) -> str:
    """Keeps the code's layout, without what strings and comments say."""

    def mask(match: re.Match[str]) -> str:
        return "//" if match[0].startswith("//") else re.sub(r"[^\n]", " ", match[0])

    return LITERAL_OR_COMMENT.sub(mask, source)


def check_lines(lines: list[str], rules: dict[str, str]) -> Findings:
    for number, line in enumerate(lines, 1):
        yield from ((number, slip) for rule, slip in rules.items() if re.search(rule, line))


def check_functions(lines: list[str], code: list[str]) -> Findings:
    for index, line in enumerate(code):
        if line == "{" and code[index - 1].rstrip().endswith(")"):
            head = next(i for i in range(index - 1, -1, -1) if not code[i].startswith(" "))
            if not re.match(r"\w+\(", code[head]):
                yield head + 1, "the return type belongs on its own line"

        following = lines[index + 1 : index + 4]
        if line == "}" and len(following) == 3 and not "".join(following).startswith("#"):
            first, second, third = following
            if first or second or not third:
                yield index + 1, "two blank lines belong after a function"


def check_includes(path: Path, lines: list[str]) -> Findings:
    if MODULE not in path.parts:
        return

    layer = path.parts[path.parts.index(MODULE) + 1]
    if layer not in LAYERS:
        yield 1, f"{layer} is not one of the layers"
        return

    allowed = LAYERS[LAYERS.index(layer) :]
    if layer in ("store", "net"):
        allowed.remove("model")

    for number, line in enumerate(lines, 1):
        include = re.match(r'#\s*include "(?:\.\./)?(\w+)/', line)
        if include and include[1] not in allowed:
            yield number, f"{layer}/ may not include {include[1]}/"


def check(path: Path) -> Findings:
    source = path.read_bytes().decode()
    lines = source.split("\n")
    code = blank_out(source).split("\n")

    if lines.pop():
        yield len(lines) + 1, "no newline at the end of the file"
    if len(lines) > MAX_LINES:
        yield MAX_LINES, f"longer than {MAX_LINES} lines"

    yield from check_lines(lines, TEXT_RULES)
    yield from check_lines(code, CODE_RULES)
    yield from check_functions(lines, code)
    yield from check_includes(path, lines)


def check_tree(paths: list[Path]) -> Iterator[str]:
    """What no single file shows: a name used twice, and a crowded folder."""
    places: defaultdict[str, list[Path]] = defaultdict(list)
    for path in paths:
        places[path.name].append(path)
        for typedef, struct in TYPE_DEFINITION.findall(path.read_text()):
            places[typedef or f"{struct}_t"].append(path)

    for name, (first, *others) in places.items():
        yield from (f"{other}: the name {name} is taken by {first}\n" for other in others)

    for folder, count in Counter(path.parent for path in paths).items():
        if count > MAX_FILES_IN_FOLDER:
            yield f"{folder}: more than {MAX_FILES_IN_FOLDER} files\n"


def main(names: list[str]) -> int:
    found = [f"{name}:{line}: {slip}\n" for name in names for line, slip in check(Path(name))]
    found += check_tree([path for path in map(Path, names) if MODULE in path.parts])
    sys.stdout.writelines(found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
