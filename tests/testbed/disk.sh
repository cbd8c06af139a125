#!/bin/bash
# disk.sh SIZE FOLDER COMMAND...: runs COMMAND with a disk of SIZE, such as 1m, at FOLDER. What is
# on it at the end is copied into the real FOLDER. SIZE "read-only" shows the real one, unwritable.
# Exit status 77 means that this machine does not allow mounts.
set -eu

if [ "$1" != --inside ]; then
    flags=(--mount)
    [ "$(id -u)" = 0 ] || flags+=(--user --map-root-user)
    unshare "${flags[@]}" mount -t tmpfs probe "$2" 2>/dev/null || exit 77
    exec unshare "${flags[@]}" "$0" --inside "$@"
fi
size=$2 folder=$3
shift 3

if [ "$size" = read-only ]; then
    mount --bind -o ro "$folder" "$folder"
    exec "$@"
fi
exec {real}<"$folder"
mount -t tmpfs -o "size=$size" disk "$folder"
status=0
"$@" || status=$?
cp -r "$folder/." "/dev/fd/$real/"
exit "$status"
