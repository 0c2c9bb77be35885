#!/usr/bin/env bash
# The tarball and the git install, each as a user without privileges. It runs inside the test machine.
# Usage: user.sh STEP [ARGUMENT...]
# shellcheck source=tests/package/assertions.sh
source /kit/assertions.sh

host=(java -cp /kit/host.jar host.NativeHost)
explanation='cannot load libanswer.so'

# The host's commands by which a closed loader keeps a library from its successor.
conflict() {
    printf 'open\t%s\t/kit/plugin.jar\ncall\t%s\tplugin.Plugin\tload\t/kit/libanswer.so\n' old old
    printf 'close\told\n'
    printf 'open\t%s\t/kit/plugin.jar\ncall\t%s\tplugin.Plugin\tload\t/kit/libanswer.so\n' new new
}

enter_empty_folder() { cd "$(as "$1" mktemp -d)"; }

unpack() {
    (cd /kit && sha256sum --check --quiet SHA256SUMS)
    as tarball mkdir /home/tarball/unpacked
    as tarball tar -xf /kit/loaderwatch-*.tar.gz -C /home/tarball/unpacked --strip-components=1
}

# first_use USER BINARY
first_use() {
    local user=$1 loaderwatch=$2 commands jvm agent
    enter_empty_folder "$user"
    exits 1 as "$user" "$loaderwatch" run --fail-on error -- "${host[@]}" < <(conflict)
    says "$explanation"
    says plugin.Plugin.load
    passed "$user: run explains a conflict"

    exec {commands}> >(as "$user" "${host[@]}" >/tmp/host.log)
    await grep ready /tmp/host.log
    jvm=$(pgrep --uid "$user" java)
    exits 0 as "$user" "$loaderwatch" attach "$jvm"
    conflict >&"$commands"
    await grep 'already loaded' /tmp/host.log
    exits 0 as "$user" "$loaderwatch" attach "$jvm"
    says "$explanation"
    exec {commands}>&-
    await test ! -e "/proc/$jvm"
    rm /tmp/host.log
    passed "$user: attach explains a conflict"

    exits 0 as "$user" "$loaderwatch" agent-path
    agent=$output
    [[ $agent == /home/$user/.local/share/loaderwatch/*/libloaderwatch_agent.so ]] || fail "agent-path printed: $agent"
    exits 0 as visitor env -C / find "/home/$user" -writable -not -type l
    same "$output" ''
    same "$(ls -A)" ''
    echo "$agent" >"/kit/agent-of-$user"
    passed "$user: nobody else can write the agent"
}

without_home() {
    install /home/tarball/unpacked/bin/loaderwatch /tmp/loaderwatch
    enter_empty_folder nobody
    exits 1 as nobody /tmp/loaderwatch run --fail-on error -- "${host[@]}" < <(conflict)
    says "$explanation"
    passed "a user without a home can run it"

    as visitor mkdir "/var/tmp/loaderwatch-$(id -u daemon)"
    exits 2 as daemon /tmp/loaderwatch agent-path
    says 'Set XDG_DATA_HOME'
    as visitor mkdir -m 777 /tmp/shared /tmp/shared/loaderwatch
    exits 2 as tarball env XDG_DATA_HOME=/tmp/shared /tmp/loaderwatch agent-path
    says "belongs to user $(id -u visitor)"
    passed "the agent is never put in another user's folder"

    mkdir /tmp/noexec
    mount -t tmpfs -o noexec,mode=1777 none /tmp/noexec
    exits 0 as tarball env HOME=/tmp/noexec /tmp/loaderwatch agent-path
    says "/var/tmp/loaderwatch-$(id -u tarball)/"
    says 'the system may clear /var/tmp'
    passed "a home that is mounted noexec is passed over"
}

after_reboot() {
    exits 0 as "$1" java "-agentpath:$(<"/kit/agent-of-$1")" -version
    passed "$1: the agent's path outlasts a reboot"
}

"$@"
