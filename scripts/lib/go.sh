# shellcheck shell=bash
# Sets Go up to build this project's modules with Debian's libraries, and without a network. Source
# it after build.sh.

install_packages "${GO_PACKAGES[@]}"
# Debian ships its libraries as a GOPATH, so the modules get their places in one too.
mkdir -p build/go/src/artifactbloom.invalid
ln -sfn ../../../../clients/go build/go/src/artifactbloom.invalid/client
ln -sfn ../../../../guard build/go/src/artifactbloom.invalid/guard
export GO111MODULE=off GOFLAGS=-trimpath GOPATH=$PWD/build/go:/usr/share/gocode GOCACHE=$PWD/build/go/cache

# generate_go_stubs FOLDER
generate_go_stubs() {
  local proto options=paths=import,module=artifactbloom.invalid/client
  for proto in proto/artifact_bloom/v1/*.proto; do
    options+=",M${proto#proto/}=artifactbloom.invalid/client/wire;wire"
  done
  protoc -I proto --go_out="$1" --go_opt="$options" --go-grpc_out="$1" --go-grpc_opt="$options" \
    proto/artifact_bloom/v1/*.proto
}
