add_library(proto STATIC)
target_link_libraries(proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(proto PRIVATE -w)

# Each further argument is the suffix of a pair of files to compile.
function(compile_proto root name)
  set(outputs)
  foreach(suffix IN LISTS ARGN)
    list(APPEND outputs ${name}.${suffix}.cc ${name}.${suffix}.h)
    target_sources(proto PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.${suffix}.cc)
    # These define the same private names as one another.
    if(suffix STREQUAL pb)
      set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc
                                  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${root} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${root}/${name}.proto
    DEPENDS ${root}/${name}.proto)
endfunction()

compile_proto(${CMAKE_CURRENT_SOURCE_DIR} artifact_bloom/v1/existence pb grpc.pb)
compile_proto(${CMAKE_CURRENT_SOURCE_DIR} artifact_bloom/v1/catalog pb grpc.pb)
compile_proto(${GRPC_PROTO_DIR} grpc/health/v1/health pb grpc.pb)
