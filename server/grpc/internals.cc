#include "server/grpc/internals.h"

#include <type_traits>

namespace artifact_bloom {

// This does what the constructor of a generated service does.
int RawService::Add(const char* path, bool is_unary) {
  using grpc::internal::RpcMethod;
  AddMethod(new grpc::internal::RpcServiceMethod(
      path, is_unary ? RpcMethod::NORMAL_RPC : RpcMethod::BIDI_STREAMING, nullptr));
  MarkMethodRaw(size_);
  return size_++;
}

// A ByteBuffer is only a pointer to a buffer of the C API, whose fields are public.
bool IsCompressed(const grpc::ByteBuffer& bytes) {
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer> && sizeof bytes == sizeof(void*));
  return (*reinterpret_cast<const grpc_byte_buffer* const*>(&bytes))->data.raw.compression !=
         GRPC_COMPRESS_NONE;
}

}  // namespace artifact_bloom
