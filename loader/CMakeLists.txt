find_sources(sources .)
add_library(loader STATIC ${sources})
target_link_libraries(loader PUBLIC postgres)
