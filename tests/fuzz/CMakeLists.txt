# Without ARTIFACT_BLOOM_FUZZ these are only compiled, so that they are checked and linted too.
foreach(name digest_text listing redis_commands snapshot_file)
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
  target_sources(redis_commands_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/server/redis/command_reader.cc
                                               ${PROJECT_SOURCE_DIR}/server/redis/redis_key.cc)
  set(folder ${PROJECT_SOURCE_DIR}/sources)
  find_sources(readers ${folder}/listing)
  target_sources(listing_fuzzer PRIVATE ${readers} ${folder}/digest_receiver.cc
                                        ${folder}/store/store_path.cc ${folder}/store/layouts.cc
                                        ${folder}/store/digest_template.cc
                                        ${PROJECT_SOURCE_DIR}/platform/decoding.cc
                                        ${PROJECT_SOURCE_DIR}/platform/file.cc)
  target_link_libraries(listing_fuzzer PRIVATE ZLIB::ZLIB PkgConfig::text csv nlohmann_json::nlohmann_json)
endif()
