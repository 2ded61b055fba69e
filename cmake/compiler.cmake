set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The headers of gRPC, CLI11 and GoogleTest cost more to compile and lint than the files that
# include them, so files are compiled in groups. Private names must be unique within a target.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile files in groups")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Includes are written from the root: "src/filter/filter.h".
include_directories(${PROJECT_SOURCE_DIR})
# Designated initializers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The first misfires inside GCC 12's std::string; the second, in any file of a group.
  add_compile_options(-Wno-restrict -Wno-subobject-linkage)
  # GCC takes a tenth less time if it collects no garbage in its first GiB.
  add_compile_options(--param=ggc-min-heapsize=1048576)
endif()
add_link_options(LINKER:--as-needed,-z,relro,-z,now)

# Sets `variable` to the .cc files below the given folders of the current one.
function(find_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
