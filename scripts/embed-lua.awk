# Turns the Lua scripts given as arguments into a C header, in which
# NGX_ATP_LUA_NAME is the text of name.lua.  A line "-- include NAME" stands
# for lib/NAME.lua, beside the script's folder, unless the script has it already.
#
# Redis makes a script's functions and tables anew each time that it runs.  So
# a library's top-level "local" goes just before the first statement that needs
# it, if any does, and a script that returns early never makes the rest.
#
# With "-v copies=FOLDER", each script's text also goes there, for the linter.

# Adds a file's statements to "texts", and what a library's declare to "names".
function read(path, folder, library,    line, words) {
    included[path] = 1
    while ((getline line < path) > 0) {
        if (line ~ /^-- include /) {
            split(line, words, " ")
            line = folder "../lib/" words[3] ".lua"
            if (!(line in included)) {
                read(line, folder, 1)
            }
        } else if (line !~ /^ *(--.*)?$/) {
            if (line !~ /^( |}|(end|else|elseif|then|do)( |$))/) {
                texts[++count] = ""
                names[count] = library ? declared(line) : ""
            }
            sub(/^ +/, "", line)
            texts[count] = texts[count] line "\n"
        }
    }
    close(path)
}

function declared(line) {
    if (!sub(/^local (function )?/, "", line)) {
        return ""
    }
    sub(/ *[=(].*/, "", line)
    return line
}

# Prints a statement, after the declarations before it whose names it has.
function print_statement(statement,    text, words, used, needed, i, n) {
    printed[statement] = 1

    # A field or a quoted word is not a name.
    text = texts[statement]
    gsub(/\.[a-z_]+|'[a-z_:]*'/, " ", text)

    for (n = split(text, words, /[^A-Za-z0-9_]+/); n > 0; n--) {
        used[words[n]] = 1
    }
    for (i = 1; i < statement; i++) {
        needed = 0
        for (n = split(names[i], words, ", "); n > 0; n--) {
            needed = needed || (words[n] in used)
        }
        if (needed && !(i in printed)) {
            print_statement(i)
        }
    }
    print_text(texts[statement])
}

function print_text(text,    lines, last, n) {
    if (copies) {
        printf "%s", text > copy
    }
    gsub(/[\\"?]/, "\\\\&", text)
    last = split(text, lines, "\n")
    for (n = 1; n < last; n++) {
        printf "    \"%s\\n\" \\\n", lines[n]
    }
}

BEGIN {
    for (i = 1; i < ARGC; i++) {
        if (ARGV[i] ~ /\/store\/lua\/lib\//) {
            continue
        }
        name = folder = ARGV[i]
        sub(/[^\/]*$/, "", folder)
        sub(/.*\//, "", name)
        sub(/\.lua$/, "", name)

        copy = copies "/" name ".lua"
        count = split("", included)
        split("", printed)
        read(ARGV[i], folder, 0)

        printf "#define NGX_ATP_LUA_%s \\\n", toupper(name)
        for (statement = 1; statement <= count; statement++) {
            if (names[statement] == "") {
                print_statement(statement)
            }
        }
        printf "\n"
        close(copy)
    }
}
