#!/usr/bin/env bash
# Makes a copy of this machine in memory, boots it with systemd, and runs the checks of this folder there.
# scripts/test-package starts it in mount and pid namespaces of its own, whose end ends and discards all of it.
# Usage: machine.sh EMPTY_FOLDER CGROUP [git]
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
(($$ == 1)) || fail "run scripts/test-package"
work=$1 cgroup=$2 machine=$1/root
clean_environment=(env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8)

copy_machine() {
    mount -t tmpfs none "$work"
    mkdir "$work"/{changes,overlay} "$machine"
    mount -t overlay -o "lowerdir=/,upperdir=$work/changes,workdir=$work/overlay" none "$machine"
    mount -t tmpfs -o mode=755 none "$machine/dev"
    local device
    for device in null zero full random urandom tty; do
        cp -a "/dev/$device" "$machine/dev/"
    done
    mkdir "$machine"/dev/{pts,shm}
    mount -t devpts -o newinstance,ptmxmode=666 none "$machine/dev/pts"
    ln -s pts/ptmx "$machine/dev/ptmx"
    ln -s /proc/self/fd "$machine/dev/fd"
    mount -t proc none "$machine/proc"
    mount -t tmpfs -o mode=755 none "$machine/run"
    mount -t tmpfs -o mode=1777 none "$machine/tmp"
    rm -rf "$machine/var/lib/loaderwatch"
    cp --remove-destination /etc/{resolv.conf,hosts} "$machine/etc/"

    install -D -m 755 -t "$machine/kit" "$root"/tests/package/*.sh "$root"/target/package/* \
        "$harness"/natives/{host.jar,plugin.jar,libanswer.so,parts/libpart.so} "$harness/till/jakarta/till.war"
}

# The steps that need the network, before the boot. With no systemd running, no service starts.
install_software() {
    # Images for containers keep no manuals.
    rm -f "$machine"/etc/dpkg/dpkg.cfg.d/{docker,excludes}
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$machine/usr/sbin/policy-rc.d"
    DEBIAN_FRONTEND=noninteractive chroot "$machine" sh -c 'apt-get update &&
        apt-get install --yes --no-install-recommends --no-upgrade systemd tomcat10 default-jre-headless adduser curl man-db' \
        >"$work/apt.log" 2>&1 || { cat "$work/apt.log" && fail "apt could not install Tomcat and systemd"; }
    rm "$machine/usr/sbin/policy-rc.d"
    chroot "$machine" sh -c 'useradd --create-home tarball && useradd --create-home source && useradd --create-home visitor'
}

# Afterwards nothing is left of the checkout, the build or the toolchain.
install_from_git() {
    local home=$machine/home/source
    git clone --quiet --bare "$root" "$home/loaderwatch.git"
    chroot "$machine" chown -R source: /home/source
    mkdir -p "$machine/opt/rust"
    mount --bind -o ro "$(rustc --print sysroot)" "$machine/opt/rust"
    chroot --userspec=source:source "$machine" env -C /home/source -u CARGO_HOME -u CARGO_TARGET_DIR -u LOADERWATCH_EMBED_AGENT \
        HOME=/home/source PATH=/opt/rust/bin:/usr/bin:/bin \
        cargo install --quiet --locked --git file:///home/source/loaderwatch.git loaderwatch
    umount "$machine/opt/rust"
    rm -r "$home/loaderwatch.git" "$home"/.cargo/{git,registry}
}

# Only the journal and what the checks enable may start: none of this machine's services, and nothing that sets up a kernel.
quieten_boot() {
    rm -rf "$machine"/etc/systemd/system/* "$machine"/etc/rc?.d/S* "$machine"/etc/{fstab,rc.local} \
        "$machine"/usr/lib/systemd/system-generators "$machine"/usr/lib/systemd/system/*.target.wants
    mkdir "$machine/etc/systemd/system/sysinit.target.wants"
    ln -s /lib/systemd/system/systemd-journald.service "$machine/etc/systemd/system/sysinit.target.wants/"
    tr -d - </proc/sys/kernel/random/uuid | install -m 444 /dev/stdin "$machine/etc/machine-id"
}

inside() { nsenter --target "$init" --all --root --wd "${clean_environment[@]}" "$@"; }

# With a network of loopback alone, new /run and /tmp, and no way to change the kernel's settings.
boot() {
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        # shellcheck disable=SC2016 # the inner shell expands it
        exec unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child "${clean_environment[@]}" sh -ec '
            cd "$1"
            mount -t proc none proc
            mount --bind -o ro proc/sys proc/sys
            mount -t sysfs -o ro none sys
            mount -t cgroup2 none sys/fs/cgroup
            mount -t tmpfs -o mode=755 none run
            mount -t tmpfs -o mode=1777 none tmp
            pivot_root . .
            umount --lazy --no-mtab .
            container=test exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot,-syslog,-audit_control \
                /lib/systemd/systemd --unit=multi-user.target' - "$machine"
    ) </dev/null &
    booted=$!
    local limit=$((SECONDS + 90))
    until init=$(pgrep --parent "$booted" --exact systemd) && inside systemctl is-active --quiet multi-user.target 2>/dev/null; do
        { kill -0 "$booted" && ((SECONDS < limit)); } || fail "systemd did not start in the namespace"
        sleep 0.05
    done
}

shut_down() {
    inside systemctl --no-block exit
    wait "$booted"
    # The next systemd starts at the top of its group, which must be empty for that.
    find "$cgroup" -mindepth 1 -depth -type d -delete
}

checks() { inside "/kit/$1.sh" "${@:2}" || { inside journalctl --no-pager --lines 40 && exit 1; }; }

copy_machine
install_software
[[ ${3:-} != git ]] || install_from_git
quieten_boot

boot
checks user unpack
checks user first_use tarball /home/tarball/unpacked/bin/loaderwatch
[[ ${3:-} != git ]] || checks user first_use source /home/source/.cargo/bin/loaderwatch
checks user without_home
inside unshare --pid --fork --kill-child --mount-proc /kit/pod.sh
checks deb first_install
shut_down

boot
checks user after_reboot tarball
[[ ${3:-} != git ]] || checks user after_reboot source
for step in debians_tomcat three_users upgrade remove purge; do
    checks deb "$step"
done
shut_down
