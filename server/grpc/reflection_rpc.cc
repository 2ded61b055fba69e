#include "server/grpc/reflection_rpc.h"

#include <google/protobuf/descriptor.pb.h>

#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace artifact_bloom {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;

void AddWithImports(const FileDescriptor& file, ServerReflectionResponse& response) {
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(
      description.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) AddWithImports(*file.dependency(i), response);
}

// None of our messages has extensions.
ServerReflectionResponse Reflect(const ServerReflectionRequest& request,
                                 const Dispatcher& dispatcher) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (file != nullptr) {
    AddWithImports(*file, response);
  } else if (request.has_list_services()) {
    for (const std::string& name : dispatcher.service_names())
      response.mutable_list_services_response()->add_service()->set_name(name);
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    response.mutable_error_response()->set_error_code(grpc::StatusCode::NOT_FOUND);
    response.mutable_error_response()->set_error_message("this server does not know that name");
  }
  return response;
}

void ServeReflection(const std::shared_ptr<StreamCall>& call, const Dispatcher& dispatcher) {
  constexpr size_t kLongestRequest = 4096;
  const auto request = std::make_shared<ServerReflectionRequest>();
  call->Read(*request, std::nullopt, [=, &dispatcher](const StatusOr<bool>& has_request) {
    if (!has_request.value_or(false)) return call->Finish(has_request.status());
    if (request->ByteSizeLong() > kLongestRequest)
      return call->Finish(InvalidArgument("no name is that long"));
    call->Write(Reflect(*request, dispatcher),
                [call, &dispatcher](bool /*is_open*/) { ServeReflection(call, dispatcher); });
  });
}

}  // namespace

void AddReflectionRpc(Dispatcher& dispatcher) {
  dispatcher.AddStream("grpc.reflection.v1alpha.ServerReflection", "ServerReflectionInfo",
                       [&dispatcher](const auto& call) { ServeReflection(call, dispatcher); });
}

}  // namespace artifact_bloom
