# shellcheck shell=bash
#
# Installs what the other scripts need. They source it from the repository's root.
#
# No package that brings a service is installed: a missing nginx is unpacked
# under build/, and Redis's server is the binary in redis-tools.

UNPACKED=$PWD/build/debian
ATP_VENV=${ATP_VENV:-$PWD/build/venv}
PATH=$PATH:/usr/sbin:/sbin
JOBS=$(nproc)

say() {
    echo "== $*" >&2
}

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo > /dev/null; then
        sudo "$@"
    else
        fail "this needs root or sudo: $*"
    fi
}

update_apt() {
    command -v apt-get > /dev/null || fail "only Debian is set up automatically"
    [[ ${apt_updated-} ]] || as_root apt-get -qq update
    apt_updated=yes
}

need_packages() {
    local package missing=()

    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>&1) == installed* ]] \
            || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    update_apt
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends \
        "${missing[@]}" > /dev/null
}

# need_command COMMAND PACKAGE...
need_command() {
    command -v "$1" > /dev/null || need_packages "${@:2}"
}

unpack_packages() {
    local archive

    say "Unpacking Debian's $* into build/debian"
    update_apt
    mkdir -p "$UNPACKED"
    (
        cd "$UNPACKED" || exit
        apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"
        for archive in ./*.deb; do
            dpkg-deb -x "$archive" .
            rm "$archive"
        done
    )
}

# The binary and its headers have to be of one version.
need_nginx() {
    [[ ! -d ${NGINX_SRC:-/usr/share/nginx/src} ]] || return 0

    [[ -d $UNPACKED/usr/share/nginx/src ]] || unpack_packages nginx nginx-dev
    PATH=$UNPACKED/usr/sbin:$PATH
}

need_redis() {
    ! command -v "${ATP_REDIS_SERVER:-redis-server}" > /dev/null || return 0

    need_packages redis-tools
    mkdir -p "$UNPACKED/bin"
    ln -sf /usr/bin/redis-check-rdb "$UNPACKED/bin/redis-server"
    PATH=$UNPACKED/bin:$PATH
}

need_prometheus() {
    PATH=$PATH:$UNPACKED/usr/bin
    ! type prometheus promtool &> /dev/null || return 0

    say "Unpacking Debian's Prometheus into build/debian"
    update_apt
    mkdir -p "$UNPACKED"
    (
        cd "$UNPACKED" || exit
        apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus
        dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/prometheus ./usr/bin/promtool
        rm prometheus_*.deb
    )
}

need_compiler() {
    need_packages gcc libc6-dev make libpcre2-dev zlib1g-dev libssl-dev \
        libcurl4-openssl-dev libyajl-dev libhiredis-dev libunistring-dev
    need_nginx
}

need_module() {
    need_compiler
    need_redis
    [[ ! ${ATP_MODULE-} ]] || return 0

    say "Building the module"
    make -j"$JOBS" > /dev/null
}

# Builds that Debian suite's nginx, and the module for it. NGX_DEBUG_PALLOC gives
# each allocation from a pool a malloc() of its own, whose bounds ASan can see.
need_sanitized_nginx() {
    local source build=$PWD/build/sanitize/$1
    local flags='-O1 -g -fno-omit-frame-pointer -DNGX_DEBUG_PALLOC=1'
    local sanitizers=-fsanitize=address,undefined

    source=$(scripts/nginx-source "$1")

    # nginx's own code passes NULL to memcpy() and reads unaligned words
    if [[ ! -x $build/server/nginx ]]; then
        say "Building the nginx of $1 with sanitisers"
        mkdir -p "$build"
        (
            cd "$source" || exit
            ./configure --builddir="$build/server" --with-cc=clang --with-compat --with-debug \
                --with-http_{ssl,v2,addition,auth_request,realip,stub_status,sub}_module \
                --with-cc-opt="$flags $sanitizers -fno-sanitize=nonnull-attribute,pointer-overflow,alignment" \
                --with-ld-opt=$sanitizers
            make -j"$JOBS" -f "$build/server/Makefile" binary
        ) > "$build/server.log"
    fi

    # The module and nginx both define ngx_modules, which ASan would take for one.
    # The module stays loaded at exit, so that leaks have their functions' names.
    say "Building the module for it"
    make -j"$JOBS" BUILD="$build" NGINX_SRC="$source" CC=clang LDFLAGS=-Wl,-z,nodelete \
        CFLAGS="$flags $sanitizers -mllvm -asan-use-private-alias" > /dev/null

    export ATP_NGINX=$build/server/nginx ATP_MODULE=$build/ngx_http_atp_module.so
    export ATP_NGINX_SRC=$source
    export LSAN_OPTIONS=suppressions=$PWD/t/e2e/leaks.supp:print_suppressions=0
    export UBSAN_OPTIONS=print_stacktrace=1
    export ASAN_OPTIONS=detect_leaks=1:detect_odr_violation=0
}

# Builds the nginx whose source is in that directory, and the module for it.
need_nginx_from() {
    local source build

    source=$(realpath "$1")
    build=$PWD/build/nginx-$(sed -n 's/^#define NGINX_VERSION *"\(.*\)"/\1/p' "$source/src/core/nginx.h")

    if [[ ! -x $build/server/nginx ]]; then
        say "Building ${build##*/}"
        mkdir -p "$build"
        (
            cd "$source" || exit
            # a release has ./configure, and a checkout has it in auto/
            "$(find . -maxdepth 2 -name configure)" --builddir="$build/server" --with-compat \
                --with-debug --with-http_{ssl,v2,v3,addition,auth_request,realip,stub_status,sub}_module
            make -j"$JOBS" -f "$build/server/Makefile" binary
        ) > "$build/server.log"
    fi

    say "Building the module for it"
    make -j"$JOBS" BUILD="$build" NGINX_SRC="$source" > /dev/null

    export ATP_NGINX=$build/server/nginx ATP_MODULE=$build/ngx_http_atp_module.so
    export ATP_NGINX_SRC=$source
}

# need_conda_forge NAME PACKAGE... installs them into build/NAME
need_conda_forge() {
    local directory=$PWD/build/$1

    PATH=$PATH:$directory/bin
    [[ ! -d $directory/bin ]] || return 0

    command -v micromamba > /dev/null || fail "installing ${*:2} needs micromamba in PATH"

    say "Installing ${*:2} into build/$1"
    micromamba create --quiet --yes --prefix "$directory" --channel conda-forge "${@:2}"
}

# Debian has it from version 13 on, and conda-forge for any system.
need_valkey() {
    local directory=$PWD/build/valkey

    PATH=$PATH:$directory/bin
    export ATP_REDIS_SERVER=valkey-server
    ! command -v valkey-server > /dev/null || return 0

    if command -v micromamba > /dev/null; then
        need_conda_forge valkey valkey-server
    else
        need_packages valkey-tools
        mkdir -p "$directory/bin"
        ln -sf /usr/bin/valkey-check-rdb "$directory/bin/valkey-server"
    fi
}

# Debian has none, and conda-forge has it for any system.
need_seaweedfs() {
    command -v weed > /dev/null || need_conda_forge seaweedfs seaweedfs=4.18
}

# The parser of the OpenTelemetry Collector. "go list" fails if Go is missing, or
# is older than go.mod asks and may not fetch a newer one.
need_otlp_parser() {
    local source=t/e2e/peers/otlp_parser

    if ! go list -C $source -m &> /dev/null; then
        need_conda_forge go "go-nocgo>=$(sed -n 's/^go //p' $source/go.mod)"
        PATH=$PWD/build/go/bin:$PATH
        unset GOROOT
    fi

    go build -C $source -buildvcs=false -o "$PWD/build/otlp_parser"
}

# need_venv DIRECTORY REQUIREMENTS; a directory outside build/ is used as it is
need_venv() {
    [[ $1 == "$PWD"/build/* ]] && ! cmp -s "$2" "$1/requirements.txt" || return 0

    say "Installing $2"
    python3 -c 'import ensurepip' 2> /dev/null || need_packages python3-venv
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile --requirement "$2"
    cp "$2" "$1/requirements.txt"
}

need_python() {
    need_packages ca-certificates
    need_venv "$ATP_VENV" t/requirements.txt
}

# need_node_modules DIRECTORY
need_node_modules() {
    need_command npm nodejs npm
    [[ $1 != t || ! ${ATP_NODE_MODULES-} ]] || return 0
    [[ $1/package-lock.json -nt $1/node_modules/.package-lock.json ]] || return 0

    say "Installing $1/package-lock.json"
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
}

# MCP's conformance runner needs Node.js 22, which no Debian release has yet.
need_node_22() {
    local directory=$PWD/build/node22

    [[ ! ${ATP_NODE_22-} && ! -x $directory/bin/node ]] || return 0

    if (($(node -p 'parseInt(process.versions.node)') >= 22)); then
        ATP_NODE_22=$(command -v node)
        export ATP_NODE_22
        return
    fi

    say "Installing Node.js 22 into build/node22"
    if command -v micromamba > /dev/null; then
        micromamba create --quiet --yes --prefix "$directory" --channel conda-forge nodejs=22
    else
        npm install --global --prefix "$directory" --ignore-scripts --no-audit --no-fund \
            --loglevel=error "node-linux-$(node -p process.arch)@22"
    fi
}

# Calls each run_NAME in a subshell, goes on after a failure, and sums up.
each() {
    local name started status failed=()

    for name; do
        say "$name"
        started=$SECONDS

        # not "if (...)", inside which bash would ignore -e
        set +e
        (set -e; "run_${name//-/_}")
        status=$?
        set -e

        ((status == 0)) || failed+=("$name")
        say "$name took $((SECONDS - started)) s"
    done

    ((${#failed[@]} == 0)) || fail "failed: ${failed[*]}"
}

# Prints the script's opening comment, and fails unless that was asked for.
usage() {
    sed -n '3,/^$/s/^# \?//p' "scripts/${0##*/}"
    [[ $1 == -h || $1 == --help ]] || fail "unknown argument \"$1\""
    exit 0
}

# dispatch 'NAME...' [NAME [ARGUMENT...]] runs the one named, or else the list.
dispatch() {
    local names

    if (($# == 1)); then
        read -ra names <<< "$1"
        each "${names[@]}"
    elif declare -F "run_${2//-/_}" > /dev/null; then
        "run_${2//-/_}" "${@:3}"
    else
        usage "$2"
    fi
}
