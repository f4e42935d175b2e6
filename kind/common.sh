# What the scripts in this folder share. Sourced, not run.
# shellcheck shell=bash

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cluster=draingauge
kubernetes=1.34.3

if [ "$(id -u)" = 0 ]; then
  state=${DRAINGAUGE_KIND_HOME:-/var/lib/draingauge-kind}
else
  state=${DRAINGAUGE_KIND_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/draingauge-kind}
fi

say() { echo "$*" >&2; }

die() {
  say "error: $*"
  exit 2
}

have() { command -v "$1" >/dev/null; }

# need PROGRAM HOW: stops with a sentence on how to install a missing program.
need() { have "$1" || die "$1 is not installed. $2"; }

# shellcheck source=kind/sealed/cluster.sh
. "$here/sealed/cluster.sh"
# shellcheck source=kind/stock.sh
. "$here/stock.sh"

# Prints `stock` or `sealed` for a cluster that kind/up has begun, and nothing otherwise.
current_way() { cat "$state/way" 2>/dev/null || true; }

# use WAY: points kubectl, kind and docker at our cluster, in this process only.
use() {
  export KUBECONFIG=$state/kubeconfig PATH=$state/tools/bin:$PATH
  if [ "$1" = sealed ]; then export DOCKER_HOST=$sealed_socket; fi
}

# Sets `way` and uses that cluster.
use_current() {
  way=$(current_way)
  [ -n "$way" ] || die "there is no cluster. Start one with kind/up."
  use "$way"
}

is_up() {
  [ -n "$(current_way)" ] && (use_current && kubectl get nodes --request-timeout 5s) &>/dev/null
}

# usage: prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# no_arguments "$@": for scripts that take none.
no_arguments() {
  case ${1-} in
    "") ;;
    -h | --help) usage && exit 0 ;;
    *) die "unexpected argument '$1'. See $0 --help." ;;
  esac
}
