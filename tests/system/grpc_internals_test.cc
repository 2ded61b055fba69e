#include <grpcpp/grpcpp.h>

#include <future>

#include "server/grpc/internals.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

TEST(GrpcInternals, StillHandOverARawRequestAndSayWhetherItIsCompressed) {
  const std::string address = LoopbackAddress(FreePort());
  RawService service;
  const int method =
      service.Add("/artifact_bloom.v1.ExistenceService/BatchExists", /*is_unary=*/true);
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  void* tag = nullptr;
  bool ok = false;
  for (const auto algorithm : {GRPC_COMPRESS_NONE, GRPC_COMPRESS_GZIP, GRPC_COMPRESS_DEFLATE}) {
    v1::BatchExistsRequest request;
    request.mutable_digests()->set_packed(std::string(320'000, 'x'));
    const auto call = std::async(std::launch::async, [&] {
      grpc::ClientContext context;
      context.set_compression_algorithm(algorithm);
      v1::BatchExistsResponse response;
      v1::ExistenceService::NewStub(LoopbackChannel(address))
          ->BatchExists(&context, request, &response);
    });
    grpc::ServerContext context;
    grpc::ByteBuffer bytes;
    grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer(&context);
    service.RequestAsyncUnary(method, &context, &bytes, &writer, queue.get(), queue.get(), &writer);
    ASSERT_TRUE(queue->Next(&tag, &ok) && ok);
    EXPECT_EQ(IsCompressed(bytes), algorithm != GRPC_COMPRESS_NONE);
    EXPECT_EQ(bytes.Length() < 1000, algorithm != GRPC_COMPRESS_NONE);
    writer.FinishWithError(grpc::Status::CANCELLED, &writer);
    ASSERT_TRUE(queue->Next(&tag, &ok));
    call.wait();
  }
  server->Shutdown();
  queue->Shutdown();
  EXPECT_FALSE(queue->Next(&tag, &ok));
}

}  // namespace
}  // namespace artifact_bloom
