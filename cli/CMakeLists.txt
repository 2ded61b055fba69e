find_sources(sources .)
add_executable(artifact-bloom ${sources})
target_link_libraries(artifact-bloom PRIVATE server CLI11::CLI11 PkgConfig::toml)
