#!/bin/bash
# slurm.sh COMMAND...: runs COMMAND against a Slurm of its own, with the nodes n1 and n2.
#
# The daemons live in private network and process namespaces, so nothing outside can reach them,
# and they and their jobs end with COMMAND. It needs root, and Debian's slurmctld, slurmd,
# slurm-client and munge. Exit status 77 means that one of these is missing.
set -eu
PATH=$PATH:/usr/sbin

if [ "${1:-}" != --inside ]; then
    isolate=(unshare --net --pid --mount-proc --kill-child)
    [ "$(id -u)" = 0 ] && hash munged slurmctld slurmd srun 2>/dev/null &&
        "${isolate[@]}" ip link add probe type veth 2>/dev/null || exit 77
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    "${isolate[@]}" "$0" --inside "$state" "$@"
    exit
fi
state=$2
shift 2

# Name lookup and Open MPI want an address besides the loopback. This one leads nowhere.
mount -t sysfs sys /sys
ip link add eth0 up type veth peer name stub
ip address add 10.78.0.1/24 dev eth0
ip link set stub up
ip link set lo up

chmod 755 "$state"
mkdir -p "$state"/{controller,spool-n1,spool-n2,tmp-n1,tmp-n2}
install -m 600 <(head -c 64 /dev/urandom) "$state/key"
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=testbed
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/%n.pid
SlurmdSpoolDir=$state/spool-%n
TmpFS=$state/tmp-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=2
NodeName=n1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=7001 CPUs=8
NodeName=n2 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=7002 CPUs=8
PartitionName=all Nodes=n1,n2 Default=YES
CONF
# slurmd insists on a cgroup plugin, and this one does not need systemd.
echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"

await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || { tail "$state/log" >&2 && exit 1; }
        sleep 0.1
    done
}
listening() { [ -n "$(ss -Hltn sport = 6817)" ]; }
idle() { [ "$(sinfo --noheader --states=idle --format=%D:%t)" = 2:idle ]; }

{
    munged --foreground --force --socket="$state/munge" --key-file="$state/key" \
        --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" &
} >>"$state/log" 2>&1
await test -S "$state/munge"
slurmctld -D -c >>"$state/log" 2>&1 &
await listening
# The nodes have one host name, so Open MPI's segments would collide in a common /dev/shm.
for node in n1 n2; do
    unshare --mount sh -c "mount -t tmpfs shm /dev/shm && exec slurmd -D -N $node" \
        >>"$state/log" 2>&1 &
done
await idle
"$@"
