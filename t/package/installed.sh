#!/bin/bash
#
# Follows docs/operations.md in a new Debian that has the package and no
# checkout, and prints the events of a turn. It runs in namespaces of its own,
# so its ports are private and its servers end with it.

set -euo pipefail

examples=/usr/share/doc/libnginx-mod-http-atp/examples
key=a-key-for-this-test-0123456789abcdef

fetch() {
    curl --silent --show-error --fail --max-time 20 --noproxy '*' \
        --retry 20 --retry-delay 1 --retry-connrefused "$@"
}

post() {
    fetch --header "Authorization: Bearer $key" "${@:3}" --json "$2" \
        "http://127.0.0.1:8080/api/v1/$1"
}

ip link set lo up

cp "$examples/atp.conf" /etc/nginx/conf.d/
cp -r "$examples/atp" /etc/nginx/
echo "$key alice" > /etc/nginx/atp.keys

redis-server --bind 127.0.0.1 --appendonly yes --appendfsync always --dir /tmp >&2 &
PYTHONPATH=/usr/share/libnginx-mod-http-atp python3 -m scripted_model --port 9000 >&2 &
nginx

fetch http://127.0.0.1:8080/status >&2
fetch --output /dev/null http://127.0.0.1:9000/v1/models --no-fail
fetch http://127.0.0.1:8080/ | grep -i '<!doctype html>' >&2

chat=$(post workspaces/default/chats '{}' | grep -o 'cht_[0-9a-z]*')
post "atp/v3/chats/$chat/messages" '{"message": "Hello"}' --header 'Accept: text/event-stream'
