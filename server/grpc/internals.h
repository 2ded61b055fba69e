#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/byte_buffer.h>

// The only two uses of gRPC's internals, for which its public C++ API has no equivalent. Both let a
// request stay unparsed and compressed until its token and its size have been checked. Otherwise
// gRPC inflates any message whole, which deflate allows to be a thousand times its size, and parses
// it, which takes up to 64 times its size for a list of empty strings.
//
// So the build refuses any gRPC but the one that was tested. Before admitting another in
// cmake/dependencies.cmake, run the tests GrpcInternals.* with it.
namespace artifact_bloom {

// A service whose messages stay bytes until a call asks for them. gRPC's generic service would do
// that too, but treats each call as a stream, so that a unary one takes more trips through the
// queue.
class RawService final : public grpc::Service {
 public:
  using grpc::Service::RequestAsyncBidiStreaming;
  using grpc::Service::RequestAsyncUnary;

  // Returns the method's index. `path` outlives the server.
  int Add(const char* path, bool is_unary);

 private:
  int size_ = 0;
};

// Whether a message is still compressed, as it is on a server that has turned off gRPC's own
// decompression. Requires that `bytes` is valid.
bool IsCompressed(const grpc::ByteBuffer& bytes);

}  // namespace artifact_bloom
