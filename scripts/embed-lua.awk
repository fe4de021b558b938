# Turns the Lua scripts given as arguments into a C header, in which
# NGX_ATP_LUA_NAME is the text of name.lua.  A line "-- include NAME" stands
# for lib/NAME.lua, beside the script's folder.

function embed(path, folder,    line, words) {
    while ((getline line < path) > 0) {
        if (line ~ /^-- include /) {
            split(line, words, " ")
            embed(folder "../lib/" words[3] ".lua", folder)
        } else if (line !~ /^ *(--.*)?$/) {
            sub(/^ +/, "", line)
            gsub(/[\\"?]/, "\\\\&", line)
            printf "    \"%s\\n\" \\\n", line
        }
    }
    close(path)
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
        printf "#define NGX_ATP_LUA_%s \\\n", toupper(name)
        embed(ARGV[i], folder)
        printf "\n"
    }
}
