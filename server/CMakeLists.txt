find_sources(sources .)
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC loader sources proto OpenSSL::SSL spdlog::spdlog
                                    PkgConfig::prometheus PkgConfig::microhttpd)
