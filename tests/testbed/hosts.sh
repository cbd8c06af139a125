#!/bin/bash
# hosts.sh N COMMAND...: runs COMMAND on the first of N simulated hosts, h1 to hN.
#
# A host is a set of namespaces with its own name, /dev/shm, boot id and address on a private
# bridge. Its CLOCK_MONOTONIC runs HOSTS_SKEW seconds (default 1000) ahead of the host before it.
# COMMAND reaches the others through $HOSTS_SHELL, which stands in for ssh.
# Exit status 77 means that this machine does not allow namespaces.
set -eu

if [ "${1:-}" != --inside ]; then
    flags=(--net --mount)
    [ "$(id -u)" = 0 ] || flags+=(--user --map-root-user)
    unshare "${flags[@]}" --time ip link add probe type bridge 2>/dev/null || exit 77
    exec unshare "${flags[@]}" "$0" --inside "$@"
fi
count=$2
shift 2

state=$(mktemp -d)
holders=()
finish() {
    kill "${holders[@]}" 2>/dev/null || true
    rm -rf "$state"
}
trap finish EXIT

export HOSTS_SHELL=$state/shell
cat >"$HOSTS_SHELL" <<'SCRIPT'
#!/bin/sh
while case $1 in -*) true ;; *) false ;; esac; do shift; done
holder=$(cat "${0%/*}/$1")
shift
exec nsenter --target "$holder" --net --uts --ipc --mount --time --wdns="$PWD" sh -c "$*"
SCRIPT
chmod +x "$HOSTS_SHELL"

echo "127.0.0.1 localhost" >"$state/names"
for ((i = 1; i <= count; i++)); do echo "10.77.0.$i h$i"; done >>"$state/names"
mount --bind "$state/names" /etc/hosts
ip link add switch type bridge
ip link set switch up

for ((i = 1; i <= count; i++)); do
    # The new time namespace applies to children, hence --fork and the pid from inside.
    read -r holder < <(unshare --net --uts --ipc --mount --time --fork \
        --monotonic $(((i - 1) * ${HOSTS_SKEW:-1000})) \
        sh -c 'echo $$; exec sleep infinity >/dev/null' 2>/dev/null </dev/null) || exit 77
    holders+=("$holder")
    echo "$holder" >"$state/h$i"
    cat /proc/sys/kernel/random/uuid >"$state/boot$i"
    ip link add "port$i" master switch up type veth peer name eth0 netns "$holder"
    "$HOSTS_SHELL" "h$i" "hostname h$i && mount -t tmpfs shm /dev/shm && mount -t sysfs sys /sys &&
        mount --bind $state/boot$i /proc/sys/kernel/random/boot_id &&
        ip address add 10.77.0.$i/24 dev eth0 && ip link set eth0 up && ip link set lo up" || exit 77
done

"$HOSTS_SHELL" h1 "exec $(printf "'%s' " "${@//\'/\'\\\'\'}")"
