# shellcheck shell=bash
# What the checks inside the test machine share.
set -euo pipefail
shopt -s inherit_errexit
trap 'echo "FAILED at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
set -o errtrace

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

passed() { echo "ok: $*"; }

# as USER COMMAND...
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups --reset-env "${@:2}"; }

await() {
    local limit=$((SECONDS + 90))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < limit)) || fail "gave up waiting for: $*"
        sleep 0.05
    done
}

# exits STATUS COMMAND...: leaves both of its streams in $output.
exits() {
    local status=0
    output=$("${@:2}" 2>&1) || status=$?
    ((status == $1)) || fail "${*:2} exited with $status, and not with $1: $output"
}

says() { [[ $output == *"$1"* ]] || fail "\"$1\" is missing from: $output"; }
hides() { [[ $output != *"$1"* ]] || fail "\"$1\" is in: $output"; }
same() { [[ $1 == "$2" ]] || fail "expected \"$2\", and got \"$1\""; }
