# The migration is one PL/pgSQL block, which schema/prepare.sql describes.
file(GLOB steps CONFIGURE_DEPENDS schema/steps/*.sql)
file(GLOB functions CONFIGURE_DEPENDS schema/functions/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             schema/prepare.sql schema/finish.sql ${steps} ${functions})
list(LENGTH steps schema_version)

file(READ schema/prepare.sql migration)
foreach(number RANGE 1 ${schema_version})
  file(READ schema/steps/${number}.sql step)
  # A block of its own is compiled only once the steps before it have run.
  string(APPEND migration
         "\nIF installed < ${number} THEN DO $step$ BEGIN\n${step}END $step$; END IF;\n")
endforeach()
foreach(file IN LISTS functions ITEMS schema/finish.sql)
  file(READ ${file} content)
  string(APPEND migration "\n${content}")
endforeach()
file(CONFIGURE OUTPUT generated/postgres/schema/migration.h @ONLY CONTENT
     "#pragma once
inline constexpr unsigned kMigrationSteps = @schema_version@;
inline constexpr const char* kMigrationBlock = R\"embedded(@migration@)embedded\";\n")

find_sources(sources .)
add_library(postgres STATIC ${sources})
target_include_directories(postgres SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(postgres PUBLIC platform PkgConfig::postgres nlohmann_json::nlohmann_json)
