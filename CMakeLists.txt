cmake_minimum_required(VERSION 3.25)

file(STRINGS server/version.h version_line REGEX "kProgramVersion")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(artifact-bloom VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Exact SHA-256 existence checks through a Bloom filter")

option(ARTIFACT_BLOOM_TESTS "Build the tests, the examples and the benchmarks" ON)
option(ARTIFACT_BLOOM_CORE_ONLY "Build only src/ and its tests, as ThreadSanitizer needs" OFF)
option(ARTIFACT_BLOOM_FUZZ "Build the libFuzzer targets; needs clang" OFF)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
if(NOT ARTIFACT_BLOOM_CORE_ONLY)
  add_subdirectory(proto)
  add_subdirectory(loader)
  add_subdirectory(server)
  add_subdirectory(cli)
endif()
if(ARTIFACT_BLOOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT ARTIFACT_BLOOM_CORE_ONLY)
    add_subdirectory(bench)
  endif()
endif()
