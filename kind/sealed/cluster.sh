# The sealed way, for a Debian 12 host with no Docker engine or no image registry. Sourced by common.sh.
#
# Docker runs in a network namespace with no uplink. Requests to vanished pods are what draingauge measures,
# and on an open network they would follow the default route off the machine.
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables

sealed_run=/run/draingauge-kind
sealed_netns=draingauge-kind
# shellcheck disable=SC2034 # the scripts that source this use it
sealed_socket=unix://$sealed_run/docker.sock

# shellcheck source=kind/sealed/images.sh
. "$here/sealed/images.sh"

# Prints the first thing that this host lacks, if any.
sealed_obstacle() {
  if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "Debian 12"
  elif [ "$(uname -m)" != x86_64 ]; then
    echo "an x86-64 processor"
  elif [ "$(id -u)" != 0 ]; then
    echo "root"
  elif ! grep -q '^[^ ]* [^ ]* cgroup ' /proc/mounts; then
    echo "cgroup v1"
  elif ! have micromamba && [ ! -x "$state/tools/bin/kubeadm" ]; then
    echo "micromamba (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)"
  fi
}

sealed_install_tools() {
  local packages=(docker.io mmdebstrap socat iproute2 iptables busybox-static)
  if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u)" != installed ]; then
    say "Installing ${packages[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
  fi
  if [ ! -x "$state/tools/bin/kubeadm" ]; then
    say "Installing Kubernetes $kubernetes and kind in $state/tools"
    micromamba create -y -q -p "$state/tools" -c conda-forge \
      "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" kubernetes-kind coredns >/dev/null
  fi
}

sealed_inside() { nsenter --net="/run/netns/$sealed_netns" "$@"; }

sealed_start_engine() {
  docker info &>/dev/null && return
  rm -rf "$sealed_run/exec" "$sealed_run/dockerd.pid"
  mkdir -p "$sealed_run" /lib/modules
  if [ ! -e "/run/netns/$sealed_netns" ]; then
    ip netns add "$sealed_netns"
    ip -n "$sealed_netns" link set lo up
    ip -n "$sealed_netns" route add blackhole default
  fi
  # The engine outlives this checkout, which may be moved or deleted.
  install "$here/sealed/bounded-runc" "$state/bounded-runc"
  sealed_inside setsid -f unshare --cgroup --mount bash "$here/sealed/engine.sh" "$state" "$sealed_run" \
    </dev/null &>"$state/dockerd.log"
  timeout 60 bash -c 'until docker info &>/dev/null; do sleep 0.2; done' ||
    die "the Docker engine did not start. Its log is $state/dockerd.log."
}

# Only the API server is reachable from the host, as with Docker Desktop.
sealed_expose_api_server() {
  local port
  port=$(kubectl config view --minify -o 'jsonpath={.clusters[0].cluster.server}' | sed 's/.*://')
  nsenter --net="/run/netns/$sealed_netns" setsid socat "UNIX-LISTEN:$sealed_run/api.sock,fork,unlink-early" \
    "TCP:127.0.0.1:$port,nodelay" </dev/null &>/dev/null &
  echo $! >"$sealed_run/api-inside.pid"
  setsid socat "TCP-LISTEN:$port,bind=127.0.0.1,fork,reuseaddr,nodelay" "UNIX:$sealed_run/api.sock" \
    </dev/null &>/dev/null &
  echo $! >"$sealed_run/api-outside.pid"
  timeout 30 bash -c 'until kubectl version &>/dev/null; do sleep 0.1; done' ||
    die "the API server does not answer on 127.0.0.1:$port. Run kind/down, then kind/up again."
}

sealed_create() {
  sealed_install_tools
  sealed_start_engine
  sealed_build_node_image
  sealed_delete_nodes
  kind create cluster --name "$cluster" --image "$sealed_node_image" --config "$1"
  sealed_expose_api_server
}

# sealed_stop NAME: a stale file may name another program's process, so check before killing.
sealed_stop() {
  local pid
  pid=$(cat "$sealed_run/$1.pid" 2>/dev/null) || return 0
  if grep -qsa "$sealed_run" "/proc/$pid/cmdline"; then kill "$pid"; fi
  rm -f "$sealed_run/$1.pid"
}

sealed_delete_nodes() {
  sealed_stop api-outside
  sealed_stop api-inside
  if have kind && docker info &>/dev/null; then kind delete cluster --name "$cluster" --quiet; fi
}

sealed_delete() {
  sealed_delete_nodes
  if have docker && docker info &>/dev/null; then
    sealed_stop dockerd
    timeout 30 bash -c "while [ -S $sealed_run/docker.sock ]; do sleep 0.2; done" ||
      die "the Docker engine did not stop. Its log is $state/dockerd.log."
  fi
  if [ -e "/run/netns/$sealed_netns" ]; then ip netns delete "$sealed_netns"; fi
}
