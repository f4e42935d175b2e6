# Images made from Debian's and conda-forge's packages, with no registry. Sourced by cluster.sh.
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables

sealed_node_image=draingauge/node:v$kubernetes

# debian_root DIR VARIANT PACKAGES: a Debian root file system from the host's own mirror.
debian_root() {
  local mirror
  # shellcheck disable=SC2016 # apt expands these
  mirror=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' | awk '$2 == "bookworm" && !seen++ { print $1 }')
  [ -n "$mirror" ] || die "apt knows no Debian 12 mirror. Run 'apt-get update'."
  mmdebstrap --quiet --variant="$2" --include="$3" bookworm "$1" "$mirror"
}

# busybox_root DIR FILE...: busybox, the loader that the Kubernetes binaries name, and the files.
busybox_root() {
  local dir=$1 applet
  shift
  mkdir -p "$dir/bin" "$dir/usr/local/bin"
  cp /bin/busybox "$dir/bin/"
  cp -L --parents /lib64/ld-linux-x86-64.so.2 "$dir/"
  for applet in $(busybox --list); do [ -e "$dir/bin/$applet" ] || ln -s busybox "$dir/bin/$applet"; done
  [ $# = 0 ] || cp -L "$@" "$dir/usr/local/bin/"
}

# pack NAME DIR [ENTRYPOINT]: an image of one layer.
pack() {
  tar -C "$2" -c . |
    docker import -c 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' ${3:+-c "ENTRYPOINT $3"} - "$1" >/dev/null
}

# The name under which kubeadm looks for a component's image.
image_of() { kubeadm config images list --kubernetes-version "v$kubernetes" | grep "/$1:"; }

# save COMPONENT...: their images as one archive.
save() {
  local component names=()
  for component in "$@"; do names+=("$(image_of "$component")"); done
  docker save "${names[@]}"
}

build_component_images() {
  local work=$1 bin=$state/tools/bin component tool
  for component in kube-apiserver kube-controller-manager kube-scheduler; do
    busybox_root "$work/$component" "$bin/$component"
    pack "$(image_of "$component")" "$work/$component"
  done
  debian_root "$work/etcd" extract etcd-server
  pack "$(image_of etcd)" "$work/etcd"
  debian_root "$work/proxy" extract iptables,nftables,conntrack
  for tool in {iptables,ip6tables}{,-save,-restore}; do ln -s xtables-nft-multi "$work/proxy/usr/sbin/$tool"; done
  install -D "$bin/kube-proxy" "$work/proxy/usr/local/bin/kube-proxy"
  pack "$(image_of kube-proxy)" "$work/proxy"
  busybox_root "$work/coredns" "$bin/coredns"
  cp "$here/sealed/node/Corefile" "$work/coredns/"
  pack "$(image_of coredns)" "$work/coredns" '["sh", "-c", "exec coredns -conf /Corefile", "--"]'
  busybox_root "$work/pause"
  pack "$(image_of pause)" "$work/pause" '["sleep", "2147483647"]'
}

# An empty folder to build in. What an interrupted build left there goes first.
fresh_work_folder() {
  rm -rf --one-file-system "$state/work"
  mkdir "$state/work"
  echo "$state/work"
}

sealed_build_node_image() {
  docker image inspect "$sealed_node_image" &>/dev/null && return
  say "Building the node image"
  local work root files=$here/sealed/node
  work=$(fresh_work_folder)
  root=$work/node
  debian_root "$root" essential \
    containerd,runc,containernetworking-plugins,iptables,nftables,conntrack,iproute2,mount,procps,tini
  build_component_images "$work"
  mkdir -p "$root/kind/"{images,manifests} "$root/etc/kubernetes/manifests"
  save pause kube-proxy coredns >"$root/kind/images/every-node.tar"
  save etcd kube-{apiserver,controller-manager,scheduler} >"$root/kind/images/control-plane.tar"
  cp -L "$state"/tools/bin/kube{let,adm,ctl} "$root/usr/local/bin/"
  install "$files/boot" "$root/kind/boot"
  cp "$files/cni.template" "$root/kind/"
  cp "$files/default-cni.yaml" "$root/kind/manifests/"
  cp "$files/containerd.toml" "$root/etc/containerd/config.toml"
  echo "v$kubernetes" >"$root/kind/version"
  pack "$sealed_node_image" "$root" '["tini", "--", "/kind/boot"]'
  rm -rf --one-file-system "$work"
}

# sealed_build_image NAME PACKAGES
sealed_build_image() {
  local work
  work=$(fresh_work_folder)
  debian_root "$work/root" essential "$2"
  pack "$1" "$work/root"
  rm -rf --one-file-system "$work"
}
