"""Checks the arguments of ngx_atp_json_write(), and of all that wraps it, against the format.

Usage: check_json_formats.py FILE... -- COMPILER_FLAG...

The compiler knows only printf's conversions, and a wrong argument here is a wild pointer.
"""

import re
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, Type, TypeKind

WRITER = "ngx_atp_json_vwrite"

# A number is read as 64 bits, so an int would bring whatever lies beside it.
NUMBER = {"64-bit integer"}
TEXT, C_STRING, JSON = {"ngx_str_t *"}, {"char *"}, {"ngx_atp_json_t *"}
NULL = {"void *"}

CONVERSIONS = {
    "Q": TEXT | NULL,
    "q": C_STRING | NULL,
    "E": TEXT,
    "V": TEXT,
    "s": C_STRING,
    "J": JSON | NULL,
    "M": JSON | NULL,
    **dict.fromkeys("LibT$", NUMBER),
}
WITHOUT_ARGUMENT = ",'%"

FUNCTION = re.compile(r"^(\w+)\(([^{};]*)\)\n\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)


def find_writers(paths: list[Path]) -> set[str]:
    """The functions that pass their variable arguments on to the JSON writer."""
    bodies = {
        name: body
        for path in paths
        for name, parameters, body in FUNCTION.findall(path.read_text())
        if "..." in parameters or "va_list" in parameters
    }
    writers: set[str] = set()
    found = {WRITER}
    while found:
        writers |= found
        passes_on = re.compile(rf"\b({'|'.join(found)})\([^;]*\bargs\)")
        found = {name for name, body in bodies.items() if passes_on.search(body)} - writers
    return writers


def describe(kind: Type) -> str:
    plain = kind.get_canonical()
    if plain.kind in (TypeKind.LONG, TypeKind.ULONG, TypeKind.LONGLONG, TypeKind.ULONGLONG):
        return "64-bit integer"
    if plain.kind != TypeKind.POINTER:
        return str(kind.spelling)

    name = re.sub(r"\b(const|struct|unsigned) ", "", plain.get_pointee().spelling)
    return re.sub(r"_s$", "_t", name) + " *"


def literals(node: Cursor) -> list[str] | None:
    """Each string that the expression can be, or None if that is not known."""
    children = list(node.get_children())
    if node.kind == CursorKind.STRING_LITERAL:
        return [node.spelling]
    if node.kind == CursorKind.CONDITIONAL_OPERATOR:
        first, second = map(literals, children[1:])
        return first and second and first + second
    if node.kind in (CursorKind.UNEXPOSED_EXPR, CursorKind.PAREN_EXPR):
        return literals(children[0])
    return None


def check_call(call: Cursor) -> Iterator[str]:
    fixed = len(list(call.referenced.type.argument_types()))
    form, *arguments = list(call.get_arguments())[fixed - 1 :]
    texts = literals(form)
    if texts is None:
        if arguments:
            yield "a format that takes arguments must be a literal"
        return

    formats = [[c for c in re.findall("%(.)", text) if c not in WITHOUT_ARGUMENT] for text in texts]
    most = max(map(len, formats))
    if most != len(arguments):
        yield f"the format takes {most} arguments, and gets {len(arguments)}"
        return

    for letters in formats:
        for number, (letter, argument) in enumerate(zip(letters, arguments, strict=False), 1):
            if (given := describe(argument.type)) not in CONVERSIONS.get(letter, ()):
                yield f"%{letter} cannot take argument {number}, which is {given}"


def check(flags: list[str], writers: set[str], path: Path) -> list[str]:
    unit = Index.create().parse(str(path), flags)
    found = [str(d) for d in unit.diagnostics if d.severity >= Diagnostic.Error]

    for definition in unit.cursor.get_children():
        if definition.location.file.name != str(path):
            continue
        for node in definition.walk_preorder():
            is_writer = node.kind == CursorKind.CALL_EXPR and node.spelling in writers
            if is_writer and node.referenced.type.is_function_variadic():
                found += [f"{path}:{node.location.line}: {slip}" for slip in check_call(node)]
    return found


def main(words: list[str]) -> int:
    paths = [Path(word) for word in words[: words.index("--")]]
    flags = words[len(paths) + 1 :]
    writers = find_writers(paths)
    callers = [path for path in paths if writers & set(re.findall(r"\w+", path.read_text()))]

    with ProcessPoolExecutor() as pool:
        found = sum(pool.map(partial(check, flags, writers), callers), [])
    sys.stdout.writelines(f"{line}\n" for line in found)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
