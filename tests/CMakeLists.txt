include(GoogleTest)
find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# Tests spend their time waiting for servers, and unoptimised they compile several times faster.
add_compile_options(-O0)
add_compile_definitions(SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# add_tests(NAME LABEL FOLDER...)
function(add_tests name label)
  find_sources(sources ${ARGN})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE core GTest::gmock_main nlohmann_json::nlohmann_json)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT 600)
endfunction()

# Each program that links this runs the suite on the implementations that it instantiates.
add_library(conformance OBJECT conformance/suite.cc)
target_link_libraries(conformance PRIVATE core)

add_tests(core_tests core src support)
target_link_libraries(core_tests PRIVATE conformance)
if(ARTIFACT_BLOOM_CORE_ONLY)
  return()
endif()

find_sources(sources harness)
add_library(harness STATIC ${sources})
target_link_libraries(harness PUBLIC loader sources proto)
target_compile_definitions(harness PUBLIC BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(harness artifact-bloom)

add_tests(adapter_tests adapters sources platform postgres)
target_link_libraries(adapter_tests PRIVATE harness conformance)
add_tests(system_tests system system)
target_sources(system_tests PRIVATE ${PROJECT_SOURCE_DIR}/server/grpc/internals.cc)
target_link_libraries(system_tests PRIVATE harness)
add_tests(tool_tests tools tools)
target_link_libraries(tool_tests PRIVATE harness)
add_tests(client_tests clients clients)
target_link_libraries(client_tests PRIVATE harness)

add_executable(exists_example ${PROJECT_SOURCE_DIR}/clients/examples/cpp/exists.cc)
target_link_libraries(exists_example PRIVATE proto)
add_dependencies(system_tests exists_example)
