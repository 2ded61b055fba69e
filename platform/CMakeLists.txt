find_sources(sources .)
add_library(platform STATIC ${sources})
target_link_libraries(platform PUBLIC core PkgConfig::curl PkgConfig::archive PkgConfig::icu
                                     PkgConfig::sqlite PkgConfig::blake2 ZLIB::ZLIB)
