# Turns the Lua scripts given as arguments into a C header, in which
# NGX_ATP_LUA_NAME is the text of name.lua.  A line "-- include NAME" stands
# for lib/NAME.lua, beside the script's folder, unless the script has it already.
#
# Redis makes a script's functions and tables anew each time that it runs.  So
# a library's top-level "local" is left out if nothing after it has its name.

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
            if (line !~ /^( |end$|}$)/) {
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

function drop_unused(    used, words, needed, i, n) {
    for (i = count; i > 0; i--) {
        needed = (names[i] == "")
        for (n = split(names[i], words, ", "); n > 0; n--) {
            needed = needed || (words[n] in used)
        }
        if (!needed) {
            texts[i] = ""
        }
        for (n = split(texts[i], words, /[^A-Za-z0-9_]+/); n > 0; n--) {
            used[words[n]] = 1
        }
    }
}

function print_text(text,    lines, last, n) {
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

        count = split("", included)
        read(ARGV[i], folder, 0)
        drop_unused()

        printf "#define NGX_ATP_LUA_%s \\\n", toupper(name)
        for (statement = 1; statement <= count; statement++) {
            print_text(texts[statement])
        }
        printf "\n"
    }
}
