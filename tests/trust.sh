#!/usr/bin/env bash
# The scenarios of tests/e2e/trust.rs. It runs as root in namespaces of its own, whose end ends all that it starts.
# Usage: trust.sh SCENARIO LOADERWATCH AGENT HOST_JAR JAVA_HOME
set -euo pipefail

# The checkout may lie under /tmp, or where other users cannot go.
mount -t tmpfs -o mode=755 none /run
mkdir /run/jdk
cp "$2" "$3" "$4" /run/
mount --bind "$5" /run/jdk
chmod a+rx /run/*.*  /run/loaderwatch
mv /run/loaderwatch /run/lw
mount -t tmpfs -o mode=1777 none /tmp
cd /tmp

as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }

await() {
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < 60)) || { echo "gave up waiting for: $*" >&2 && exit 1; }
        sleep 0.05
    done
}

# serve USER [OPTION...]
serve() {
    as "$1" /run/lw serve --listen 127.0.0.1:0 "${@:2}" 2>daemon.log &
    await grep listening daemon.log
}

# jvm USER NAME [AGENT_OPTION]
jvm() {
    sleep infinity | as "$1" /run/jdk/bin/java "-agentpath:/run/libloaderwatch_agent.so=name=$2,${3:-}" \
        -cp /run/host.jar host.NativeHost >"$2.log" &
    await grep ready "$2.log"
}

# sees USER [OPTION...]
sees() { as "$1" /run/lw jvms "${@:2}" | awk 'NR > 1 { printf " %s", $2 }'; }
status() { as "$1" /run/lw "${@:2}" >&2 && echo 0 || echo $?; }

case $1 in
system)
    serve 0
    jvm 2001 of-2001
    jvm 2002 of-2002
    await grep 'of-2002.*connected' daemon.log
    echo "root sees:$(sees 0)"
    echo "2001 sees:$(sees 2001)"
    echo "2003 sees:$(sees 2003)"
    echo "2003 checks of-2001: $(status 2003 check of-2001)"
    ;;
user)
    serve 2001
    jvm 2002 of-2002
    jvm 2001 of-2001
    await grep 'of-2001.*connected' daemon.log
    echo "2001 sees:$(sees 2001)"
    echo "folder: $(stat -c %a loaderwatch-2001)"
    echo "2002 asks: $(status 2002 jvms --socket loaderwatch-2001/loaderwatch.sock)"
    ;;
foreign)
    socket=/tmp/loaderwatch-2001/loaderwatch.sock
    serve 2002 --socket "$socket"
    jvm 2001 by-default
    jvm 2001 vouched "socket=$socket"
    await grep 'vouched.*connected' daemon.log
    echo "2002 sees:$(sees 2002 --socket "$socket")"
    echo "2001 asks: $(status 2001 jvms)"
    echo "2001 serves: $(status 2001 serve --listen 127.0.0.1:0)"
    ;;
esac
