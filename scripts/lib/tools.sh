# shellcheck shell=bash
# Defines `install_tools`, for the programs that Debian lacks. Source it from the checkout's root.

PATH=$PATH:$PWD/build/tools/bin

# Takes them from conda-forge into build/tools, unless they are all on the PATH.
install_tools() {
  type -P buf docker-compose etcd grpcurl kube-apiserver kubectl minio >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "These checks need micromamba, to install buf, MinIO and others from conda-forge." >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$PWD/build/tools" --override-channels --channel conda-forge \
    buf docker-compose etcd grpcurl kubernetes-client kubernetes-server minio-server >&2
}
