#!/usr/bin/env bash
# The life of the .deb, beside Debian's own Tomcat. It runs inside the test machine, one step after the other.
# Usage: deb.sh STEP
# shellcheck source=tests/package/assertions.sh
source /kit/assertions.sh

agent=/usr/lib/loaderwatch/libloaderwatch_agent.so
explanation='/second cannot load libpart.so'
# systemd-analyze rates exposure from 0 to 100, and a service without hardening at 96.
most_exposure=15

pid_of() { systemctl show --value --property MainPID "$1"; }
get() { curl --silent --show-error --fail --max-time 60 "http://127.0.0.1:$1"; }
is_watched() { get 10719/metrics | grep -xF 'loaderwatch_agent_connected{jvm="tomcat10"} 1'; }
traces() { find /etc /run /usr /var/lib -iname '*loaderwatch*' -not -path '/run/systemd/*' | sort; }

first_install() {
    traces >/kit/traces-before
    exits 0 dpkg --install /kit/loaderwatch_*.deb
    hides arning
    same "$(dpkg --verify loaderwatch)" ''
    await get 10719/healthz
    same "$(stat -c %U "/proc/$(pid_of loaderwatch)")" loaderwatch
    exits 0 cat "/proc/$(pid_of loaderwatch)/status"
    says $'CapBnd:\t0000000000000000'
    says $'Seccomp:\t2'
    passed "the install starts the daemon as its own user, confined"

    exits 0 systemd-analyze verify loaderwatch.service
    same "$output" ''
    exits 0 systemd-analyze security --threshold=$most_exposure loaderwatch.service
    passed "systemd-analyze: ${output##*Overall }"

    same "$(as visitor loaderwatch agent-path 2>&1) $(loaderwatch agent-path 2>&1)" "$agent $agent"
    exits 0 man --warnings loaderwatch loaderwatch-serve
    says 'Names the culprit'
    says 127.0.0.1:10719
    hides warning:
    # shellcheck disable=SC2016 # the inner shell expands it
    exits 0 bash -c 'source /usr/share/bash-completion/completions/loaderwatch
        COMP_WORDS=(loaderwatch run --heal co) COMP_CWORD=3 && _loaderwatch loaderwatch co --heal && echo "${COMPREPLY[*]}"'
    same "$output" 'collect copy'
    passed "the agent's path, the manual and the completions"

    install -D -m 644 /usr/share/loaderwatch/systemd/tomcat10.conf /etc/systemd/system/tomcat10.service.d/loaderwatch.conf
    cp /kit/till.war /var/lib/tomcat10/webapps/first.war
    cp /kit/till.war /var/lib/tomcat10/webapps/second.war
    systemctl enable --quiet tomcat10
}

debians_tomcat() {
    await get '8080/second/run?action=hello'
    await is_watched
    same "$(systemctl show tomcat10 --property PrivateTmp,ProtectSystem,User | sort | paste -sd ' ')" \
        'PrivateTmp=yes ProtectSystem=strict User=tomcat'
    same "$(findmnt --task "$(pid_of tomcat10)" --noheadings --output VFS-OPTIONS --target /usr | cut -d, -f1)" ro
    exits 0 get '8080/first/run?action=load&argument=/kit/libpart.so'
    exits 0 get '8080/second/run?action=load&argument=/kit/libpart.so'
    says 'already loaded in another classloader'
    exits 1 loaderwatch check
    says "$explanation"
    passed "after a reboot, Tomcat $(dpkg-query --show --showformat "\${Version}" tomcat10) reports from its sandbox"
}

three_users() {
    local user command
    same "$(stat -c %U "/proc/$(pid_of tomcat10)") $(stat -c %U "/proc/$(pid_of loaderwatch)")" 'tomcat loaderwatch'
    for user in tomcat loaderwatch; do
        exits 1 as "$user" loaderwatch check tomcat10
        says "$explanation"
    done

    for command in jvms tree libs events; do
        exits 0 as visitor loaderwatch "$command" --json
        hides tomcat10
        hides /second
    done
    for command in check tree libs events 'which com.acme.Till'; do
        # shellcheck disable=SC2086 # a command can be two words
        exits 2 as visitor loaderwatch $command "$(pid_of tomcat10)"
        says 'It knows none'
    done
    exits 2 as visitor loaderwatch attach "$(pid_of tomcat10)"
    exits 22 as visitor curl --silent --fail http://127.0.0.1:10719/api/v1/report
    exits 0 as visitor find /run/loaderwatch -type f -readable
    same "$output" ''
    exits 0 as visitor curl --silent --fail http://127.0.0.1:10719/metrics
    says 'loaderwatch_native_conflicts_total{app="/second",jvm="tomcat10",library="libpart.so"} 1'
    hides /kit
    passed "a JVM of one user reports to a daemon of another, and a third reads only the metrics"
}

upgrade() {
    local tomcat daemon folder fingerprint mapped
    tomcat=$(pid_of tomcat10) daemon=$(pid_of loaderwatch) folder=$(stat -c %i /run/loaderwatch)
    exec {mapped}<"$agent"
    cp "$agent" /tmp/agent-before

    # The next release: the same, with another agent.
    dpkg-deb --raw-extract /kit/loaderwatch_*.deb /tmp/next
    LC_ALL=C sed -i 's/the agent has turned/THE agent has turned/g' "/tmp/next$agent" /tmp/next/usr/bin/loaderwatch
    exits 1 cmp "/tmp/next$agent" "$agent"
    sed -i '/^Version:/s/$/+next/' /tmp/next/DEBIAN/control
    dpkg-deb -Znone --build /tmp/next /tmp/next.deb >/dev/null
    exits 1 loaderwatch check --json
    fingerprint=$(grep -A 20 '"kind": "native_conflict"' <<<"$output" | grep -m 1 -oP '"fingerprint": "\K\w+')
    echo "$fingerprint known" >>/etc/loaderwatch/ignore
    exits 0 dpkg --install /tmp/next.deb

    cmp "/tmp/next$agent" "$agent"
    same "$(loaderwatch agent-path)" "$agent"
    cmp /tmp/agent-before - <&"$mapped"
    same "$(pid_of tomcat10) $(stat -c %i /run/loaderwatch)" "$tomcat $folder"
    [[ $(pid_of loaderwatch) != "$daemon" ]] || fail "the old daemon still runs"
    await is_watched
    exits 0 loaderwatch check --json
    says "$explanation"
    says '"ignored": "known"'
    exits 0 loaderwatch attach "$tomcat"
    says 'had the agent already'
    same "$(awk '/libloaderwatch_agent/ { print $5 }' "/proc/$tomcat/maps" | sort -u | wc -l)" 1
    passed "an upgrade restarts the daemon, keeps the settings, and leaves the running JVM its agent"

    systemctl disable --quiet --now loaderwatch
    exits 0 dpkg --install /tmp/next.deb
    exits 1 systemctl is-enabled loaderwatch
    exits 3 systemctl is-active loaderwatch
    systemctl enable --quiet --now loaderwatch
    await is_watched
    passed "an upgrade leaves a disabled service alone"
}

remove() {
    exits 0 dpkg --remove loaderwatch
    says "these JVMs have loaded the agent: $(pid_of tomcat10)."
    hides arning
    exits 1 pgrep --uid loaderwatch
    exits 2 ls -d "$agent" /usr/bin/loaderwatch /run/loaderwatch
    same "$(grep -c 'No such file' <<<"$output")" 3
    grep -q known /etc/loaderwatch/ignore
    exits 0 get '8080/first/run?action=hello'
    passed "a removal stops the daemon, keeps the settings, and warns of a JVM that runs on"

    exits 0 dpkg --install /kit/loaderwatch_*.deb
    await is_watched
    passed "after a new install, that JVM reports again"
}

purge() {
    systemctl stop tomcat10
    rm -r /etc/systemd/system/tomcat10.service.d
    exits 0 dpkg --purge loaderwatch
    hides arning
    hides 'loaded the agent'
    traces | diff /kit/traces-before -
    exits 2 getent passwd loaderwatch
    exits 2 getent group loaderwatch
    same "$(systemctl list-units --all --no-legend 'loaderwatch*')" ''
    passed "a purge leaves no file, user or unit"
}

"$@"
