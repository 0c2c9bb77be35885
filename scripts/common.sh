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

# cargo_with_std COMMAND [ARGUMENT...]: builds the standard library along, which takes its source and an unstable option.
# So the toolchain is pinned. It is older than rust-version, and the source must compile with both.
cargo_with_std() {
    "$root/scripts/fetch" rust
    PATH=$cache/rust/bin:$PATH RUSTC_BOOTSTRAP=1 cargo "$1" --locked --ignore-rust-version -Zbuild-std=std,panic_unwind "${@:2}"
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
