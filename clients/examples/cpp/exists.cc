// Asks for one digest. docs/api.md says how to build it outside this project.
#include <grpcpp/create_channel.h>

#include <iostream>

#include "artifact_bloom/v1/existence.grpc.pb.h"

int main(int argc, char** argv) {
  namespace v1 = artifact_bloom::v1;
  if (argc != 3) {
    std::cerr << "usage: exists SERVER DIGEST\n";
    return 2;
  }
  const auto stub = v1::ExistenceService::NewStub(
      grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));

  v1::ExistsRequest request;
  request.set_digest_text(argv[2]);
  request.mutable_consistency()->set_latest(true);
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(10));
  v1::ExistsResponse response;
  if (const grpc::Status status = stub->Exists(&context, request, &response); !status.ok()) {
    std::cerr << status.error_message() << '\n';  // An error is never an answer.
    return 2;
  }
  std::cout << (response.exists() ? "present" : "absent") << " at version "
            << response.catalog_version() << '\n';
  return response.exists() ? 0 : 1;
}
