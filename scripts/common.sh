# shellcheck shell=bash disable=SC2034
# What the scripts share. Source it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${LOADERWATCH_CACHE:-$root/.cache}
harness=$root/target/harness
# JDK 8 cannot name a file that is not ASCII without it.
export LC_ALL=C.UTF-8

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Sets JAVA_HOME to the JDK whose javac is on the PATH, unless it is set.
find_jdk() {
    if [[ -z ${JAVA_HOME:-} ]]; then
        local javac
        javac=$(command -v javac) || fail "no JDK was found. Install one, or set JAVA_HOME"
        JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$javac")")")
    fi
    JAVA_HOME=$(cd "$JAVA_HOME" && pwd)
    export JAVA_HOME
}
