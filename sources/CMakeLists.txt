find_sources(sources .)
add_library(sources STATIC ${sources})
target_link_libraries(sources PUBLIC platform PkgConfig::pugixml nlohmann_json::nlohmann_json
                                    PkgConfig::pcre ${csv_library})
