#!/bin/sh
# The "client" that MCP's conformance runner starts. It hands the scenario to
# the test, which drives nginx, and ends when the test says so.
# Usage: hand_over.sh DIRECTORY URL

printf '%s\n%s\n' "$2" "${MCP_CONFORMANCE_CONTEXT:-null}" > "$1/part"
mv "$1/part" "$1/scenario"

until [ -e "$1/done" ]; do
    sleep 0.05
done
