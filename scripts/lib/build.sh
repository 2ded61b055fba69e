# shellcheck shell=bash
# Goes to the root of the checkout, and defines `build`. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/packages.sh
source scripts/lib/packages.sh

# with_huge_pages COMMAND...: Clang takes a tenth less time if its heap is on huge pages.
with_huge_pages() { GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"; }

# build PRESET WITH_TESTS [TARGET...]
build() {
  local preset=$1 with_tests=$2 jobs memory_gib
  shift 2
  # A compiler can take 2 GiB.
  memory_gib=$(awk '/^MemTotal/ { print int($2 / 1048576) }' /proc/meminfo)
  jobs=$(nproc)
  ((jobs <= memory_gib / 2)) || jobs=$((memory_gib > 3 ? memory_gib / 2 : 1))
  mkdir -p build
  # Two scripts may run at once, and must not build in one folder together.
  {
    flock 9
    cmake --preset "$preset" --log-level=WARNING -DARTIFACT_BLOOM_TESTS="$with_tests" >/dev/null
    # In this mode, ccache does not run the preprocessor a second time for a file that it lacks.
    CCACHE_DEPEND=1 with_huge_pages cmake --build "build/$preset" \
      --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}" --target "${@:-all}" >&2
  } 9>"build/$preset.lock"
}

# run_tests PRESET [CTEST_OPTION...]
run_tests() {
  local preset=$1
  shift
  # Tests wait for servers much of the time.
  ctest --test-dir "build/$preset" --output-on-failure --no-tests=error --parallel "$(($(nproc) + 2))" "$@"
}

# generate_python_modules FOLDER
generate_python_modules() {
  protoc --proto_path proto --python_out "$1" --pyi_out "$1" --grpc_out "$1" \
    --plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin proto/artifact_bloom/v1/*.proto
}
