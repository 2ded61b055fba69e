# shellcheck shell=bash
# Sets Go up to build this project's modules with Debian's libraries, and without a network. Source
# it after build.sh.

install_packages "${GO_PACKAGES[@]}"
# Debian ships its libraries as a GOPATH, so the modules get their places in one too.
mkdir -p build/go/src/artifactbloom.invalid
ln -sfn ../../../../clients/go build/go/src/artifactbloom.invalid/client
ln -sfn ../../../../guard build/go/src/artifactbloom.invalid/guard
export GO111MODULE=off GOFLAGS=-trimpath GOPATH=$PWD/build/go:/usr/share/gocode GOCACHE=$PWD/build/go/cache
export CGO_ENABLED=0

# build_as_module FOLDER PROGRAM: builds the main package in a folder outside the checkout as a user
# does, with a `replace` for the client. Debian's copies stand in for the libraries that Go would fetch.
build_as_module() (
  local client=$PWD/clients/go library
  cd "$1" || exit
  export GO111MODULE=on GOPROXY=off GOFLAGS=-mod=mod
  go mod init user 2>/dev/null
  go mod edit -require artifactbloom.invalid/client@v0.0.0 -replace "artifactbloom.invalid/client=$client"
  for library in github.com/golang/protobuf golang.org/x/{net,sync,sys,text} google.golang.org/{genproto,grpc,protobuf}; do
    mkdir -p "libraries/$library"
    cp -rs "/usr/share/gocode/src/$library/." "libraries/$library"
    rm -f "libraries/$library"/go.{mod,sum}
    printf 'module %s\ngo 1.19\n' "$library" >"libraries/$library/go.mod"
    go mod edit -replace "$library=./libraries/$library"
  done
  go build -o "$2" .
)

# generate_go_stubs FOLDER
generate_go_stubs() {
  local proto options=paths=import,module=artifactbloom.invalid/client
  for proto in proto/artifact_bloom/v1/*.proto; do
    options+=",M${proto#proto/}=artifactbloom.invalid/client/wire;wire"
  done
  protoc -I proto --go_out="$1" --go_opt="$options" --go-grpc_out="$1" --go-grpc_opt="$options" \
    proto/artifact_bloom/v1/*.proto
}
