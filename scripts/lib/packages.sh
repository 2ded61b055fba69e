# shellcheck shell=bash
# The Debian packages that each job needs, and how they are installed. Source it.
# shellcheck disable=SC2034

BUILD_PACKAGES=(
  ca-certificates ccache cmake g++ libabsl-dev libarchive-dev libb2-dev libcli11-dev libcsv-dev libicu-dev libmicrohttpd-dev
  libcurl4-openssl-dev libgnutls28-dev libgrpc++-dev libpq-dev libpqxx-dev libprotobuf-dev libpugixml-dev
  libpcre2-dev libspdlog-dev libsqlite3-dev libssl-dev libutf8proc-dev libxxhash-dev ninja-build nlohmann-json3-dev pkgconf
  prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc libtomlplusplus-dev zlib1g-dev
)
RUN_PACKAGES=(postgresql)
BENCH_PACKAGES=(libbenchmark-dev libgmock-dev libgtest-dev libhiredis-dev redis-server)
TEST_PACKAGES=(
  b3sum bzip2 casync curl docker-registry jq libfaketime openssl pgbouncer prometheus python3-grpcio
  python3-jsonschema python3-protobuf python3-xxhash python3-yaml restic xz-utils zstd
)
CLIENT_PACKAGES=(python3-build python3-pip python3-setuptools python3-venv python3-wheel)
# The peers and the other clients that the client packages are tested and measured beside.
PEER_PACKAGES=(python3-gevent python3-psycopg2 python3-redis)
GO_PACKAGES=(
  golang-github-prometheus-client-golang-dev golang-go golang-golang-x-sync-dev golang-google-grpc-dev
  golang-google-protobuf-dev
  # Otherwise gRPC gets version 1.3, which cannot read the generated messages.
  golang-github-golang-protobuf-1-5-dev
)
GO_TEST_PACKAGES=(gcc golang-github-gomodule-redigo-dev protobuf-compiler protoc-gen-go protoc-gen-go-grpc)
LINT_PACKAGES=(clang-19 clang-format-19 clang-tidy-22 flake8 git jq mypy python3-typeshed shellcheck)
ARM64_PACKAGES=(g++-aarch64-linux-gnu qemu-user)
DEB_PACKAGES=(dpkg-dev file)
# Without the symbolizer from llvm-19, a report shows addresses in place of names.
SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "There is no sudo. Install the packages above as root, and run this again." >&2
    return 1
  fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Installs those of its arguments that are missing.
install_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so make sure that these are installed: $*" >&2
    return
  fi
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing, without starting or enabling any service: ${missing[*]}" >&2
  as_root "$(dirname "${BASH_SOURCE[0]}")/apt-install" "${missing[@]}" >&2
}
