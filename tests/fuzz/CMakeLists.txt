# Without ARTIFACT_BLOOM_FUZZ these are only compiled, so that they are checked and linted too.
foreach(name digest_text listing snapshot_file)
  if(ARTIFACT_BLOOM_FUZZ)
    add_executable(${name}_fuzzer ${name}.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE core)
endforeach()

if(ARTIFACT_BLOOM_FUZZ)
  find_package(ZLIB REQUIRED)
  pkg_check_modules(text REQUIRED IMPORTED_TARGET libarchive icu-uc icu-i18n libpcre2-8)
  find_package(nlohmann_json CONFIG REQUIRED)
  set(loader ${PROJECT_SOURCE_DIR}/loader)
  find_sources(readers ${loader}/listing)
  target_sources(listing_fuzzer PRIVATE ${readers} ${loader}/collector.cc
                                        ${loader}/store/store_path.cc
                                        ${PROJECT_SOURCE_DIR}/platform/decoding.cc)
  target_link_libraries(listing_fuzzer PRIVATE ZLIB::ZLIB PkgConfig::text csv nlohmann_json::nlohmann_json)
endif()
