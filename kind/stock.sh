# The usual way: the user's Docker engine and kind's own node image. Sourced by common.sh.
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables

stock_image=${DRAINGAUGE_KIND_IMAGE:-kindest/node:v$kubernetes}

stock_is_possible() {
  if ! have docker || [ "${DOCKER_HOST-}" = "$sealed_socket" ] || ! docker info &>/dev/null; then return 1; fi
  docker image inspect "$stock_image" &>/dev/null && return
  say "Pulling $stock_image"
  docker pull --quiet "$stock_image" >/dev/null
}

stock_create() {
  if ! { have kind && have kubectl; } && have micromamba; then
    say "Installing kind and kubectl in $state/tools"
    micromamba create -y -q -p "$state/tools" -c conda-forge "kubernetes-client=$kubernetes" kubernetes-kind >/dev/null
  fi
  need kind "Run 'brew install kind' or 'go install sigs.k8s.io/kind@latest', or see https://kind.sigs.k8s.io."
  need kubectl "Run 'brew install kubectl', or see https://kubernetes.io/docs/tasks/tools/."
  stock_delete
  kind create cluster --name "$cluster" --image "$stock_image" --config "$1"
}

stock_delete() {
  if have kind; then kind delete cluster --name "$cluster" --quiet; fi
}

# stock_build_image NAME PACKAGES
stock_build_image() {
  docker build --quiet --tag "$1" - >/dev/null <<DOCKERFILE
FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ${2//,/ } && rm -rf /var/lib/apt/lists
DOCKERFILE
}
