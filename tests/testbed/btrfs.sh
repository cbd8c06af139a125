#!/bin/bash
# btrfs.sh SIZE FOLDER COMMAND...: runs COMMAND in FOLDER, with a copy-on-write disk of SIZE, such
# as 64M, mounted there. The disk and what is on it go with COMMAND. It needs root, a loop device
# and Debian's btrfs-progs. Exit status 77 means that one of these is missing.
set -eu
PATH=$PATH:/usr/sbin

if [ "$1" != --inside ]; then
    [ "$(id -u)" = 0 ] && hash mkfs.btrfs 2>/dev/null && unshare --mount true 2>/dev/null || exit 77
    exec unshare --mount "$0" --inside "$@"
fi
size=$2 folder=$3
shift 3

image=$(mktemp)
trap 'rm -f "$image"' EXIT
truncate --size "$size" "$image"
mkfs.btrfs --quiet --mixed "$image" >/dev/null
mount -o loop "$image" "$folder" 2>/dev/null || exit 77
cd "$folder"
"$@"
