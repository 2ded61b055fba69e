# The files of sql/v1, in order of name, are the first migration.
file(GLOB sql_files CONFIGURE_DEPENDS postgres/sql/v1/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sql_files})
set(sql "")
foreach(file IN LISTS sql_files)
  file(READ ${file} content)
  string(APPEND sql "${content}\n")
endforeach()
file(CONFIGURE OUTPUT generated/loader/postgres/schema_v1.h @ONLY CONTENT
     "#pragma once\ninline constexpr const char* kSchemaV1 = R\"embedded(@sql@)embedded\";\n")

find_sources(sources .)
add_library(loader STATIC ${sources})
target_include_directories(loader SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(loader PUBLIC core PkgConfig::postgres PkgConfig::curl PkgConfig::pugixml
                                    nlohmann_json::nlohmann_json ZLIB::ZLIB)
