file(GLOB sql_files CONFIGURE_DEPENDS schema/functions/*.sql)
list(PREPEND sql_files schema/steps/1.sql)
set(sql "")
foreach(file IN LISTS sql_files)
  file(READ ${file} content)
  string(APPEND sql "${content}\n")
endforeach()
file(CONFIGURE OUTPUT generated/postgres/schema/sql.h @ONLY CONTENT
     "#pragma once\ninline constexpr const char* kSchemaV1 = R\"embedded(@sql@)embedded\";\n")

find_sources(sources .)
add_library(postgres STATIC ${sources})
target_include_directories(postgres SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(postgres PUBLIC platform PkgConfig::postgres)
