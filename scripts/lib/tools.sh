# shellcheck shell=bash
# Defines `install_tools` and `install_from_conda_forge`, for the programs that Debian lacks. Source
# it from the checkout's root.

# Root runs servers as the user postgres, who may be unable to enter the checkout.
if ((EUID == 0)); then
  TOOLS=/var/cache/artifact-bloom-tools
else
  TOOLS=$PWD/build/tools
fi
PATH=$PATH:$TOOLS/checks/bin:$TOOLS/gitea/bin:$TOOLS/crane/bin:$TOOLS/dvc/bin

# install_from_conda_forge FOLDER PROGRAM PACKAGE...: unless $TOOLS/FOLDER/bin has that program.
install_from_conda_forge() {
  local prefix=$TOOLS/$1 program=$2
  shift 2
  [[ ! -x $prefix/bin/$program ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "These checks need micromamba, to install $* from conda-forge." >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

install_tools() {
  install_from_conda_forge checks minio \
    buf docker-compose etcd grpcurl kubernetes-client kubernetes-server minio-server
}
