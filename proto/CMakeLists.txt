add_library(proto STATIC)
target_link_libraries(proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(proto PRIVATE -w)

foreach(name artifact_bloom/v1/existence artifact_bloom/v1/catalog artifact_bloom/v1/lease
             artifact_bloom/v1/collection grpc/health/v1/health grpc/reflection/v1alpha/reflection)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(
    OUTPUT ${generated}.pb.cc ${generated}.pb.h ${generated}.grpc.pb.cc ${generated}.grpc.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto
    DEPENDS ${name}.proto)
  target_sources(proto PRIVATE ${generated}.pb.cc ${generated}.grpc.pb.cc)
  # These define the same private names as one another.
  set_source_files_properties(${generated}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()
