find_sources(sources .)
add_library(core STATIC ${sources})
target_link_libraries(core PUBLIC
  absl::status absl::statusor absl::strings absl::str_format absl::time absl::flat_hash_set
  absl::flat_hash_map absl::cord
  OpenSSL::Crypto PkgConfig::utf8proc Threads::Threads)
