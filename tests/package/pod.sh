#!/usr/bin/env bash
# The commands of deploy/kubernetes/tomcat.yaml, each with a user and a process namespace of its own, as containers have.
# It runs inside the test machine, in mount and pid namespaces whose end ends all that it starts.
# shellcheck source=tests/package/assertions.sh
source /kit/assertions.sh

image=/home/tarball/unpacked
manifest=$image/share/loaderwatch/kubernetes/tomcat.yaml

# container USER COMMAND...
container() {
    unshare --mount --pid --fork --kill-child --mount-proc setpriv --reuid "$1" --regid "$1" --clear-groups --no-new-privs "${@:2}"
}

# Empty volumes are root's, and open to all.
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o mode=755 none /opt
mkdir -m 777 /run/loaderwatch /opt/loaderwatch
mkdir /opt/image
mount --bind "$image" /opt/image
PATH=/opt/image/bin:$PATH

read -ra copy < <(grep -oP 'command: \[\K[^]]+' "$manifest" | tr -d , | sed 's| /usr/| /opt/image/|')
read -ra serve < <(grep -oP 'args: \[\K[^]]+' "$manifest" | tr -d ',"' | sed s/0.0.0.0/127.0.0.1/)
option=$(grep -oP 'value: \K-agentpath:.*' "$manifest")

container 10719 "${copy[@]}"
container 10719 loaderwatch "${serve[@]}" 2>/run/daemon.log &
await grep listening /run/daemon.log
mount --bind -o ro /run/loaderwatch /run/loaderwatch
mount --bind -o ro /opt/loaderwatch /opt/loaderwatch
for _ in 1 2; do
    sleep infinity | container 1000 java "$option" -cp /kit/host.jar host.NativeHost >/dev/null &
done
await grep 'shop-2 (pid 1) has connected' /run/daemon.log

exits 0 container 10719 loaderwatch check
says 'shop '
says 'shop-2 '
exits 2 container 2000 loaderwatch check
hides shop
passed "a sidecar watches JVMs whose processes it cannot see, and still tells users apart"
