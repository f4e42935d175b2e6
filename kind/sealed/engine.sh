# engine.sh STATE RUN: dockerd. It unmounts cgroups, so only cluster.sh runs it, in namespaces of its own.
# shellcheck shell=bash
set -euo pipefail
state=$1 run=$2

# Remounting under a new cgroup namespace keeps every container inside the caller's own limits.
hierarchies=$(awk '$3 == "cgroup" { print $2, $4 }' /proc/mounts)
umount -R /sys/fs/cgroup
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r name options; do
  mkdir "$name"
  mount -t cgroup -o "$options" cgroup "$name"
done <<<"$hierarchies"

cd /
exec dockerd --host "unix://$run/docker.sock" --data-root "$state/docker" --exec-root "$run/exec" \
  --pidfile "$run/dockerd.pid" --exec-opt native.cgroupdriver=cgroupfs --oom-score-adjust 0 --bridge none \
  --add-runtime "bounded=$state/bounded-runc" --default-runtime bounded
