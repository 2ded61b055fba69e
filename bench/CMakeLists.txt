find_package(benchmark CONFIG REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

find_sources(sources filter)
add_executable(filter_benchmark ${sources})
target_link_libraries(filter_benchmark PRIVATE core benchmark::benchmark_main)

find_sources(sources service)
add_executable(service_benchmark ${sources})
target_compile_definitions(service_benchmark PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(service_benchmark PRIVATE harness CLI11::CLI11 PkgConfig::hiredis)

add_test(NAME Benchmarks.FilterRunsAtATinySize
         COMMAND filter_benchmark --benchmark_min_time=0.01 --benchmark_filter=/100000/)
add_test(NAME Benchmarks.ServiceRunsAtATinySize
         COMMAND service_benchmark --digests 20000 --rounds 1 --seconds 0.1 --chart chart.svg)
set_tests_properties(Benchmarks.FilterRunsAtATinySize Benchmarks.ServiceRunsAtATinySize
                     PROPERTIES LABELS bench TIMEOUT 600)
