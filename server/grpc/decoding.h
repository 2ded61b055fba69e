#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include "src/service/request_budget.h"

namespace artifact_bloom {

// Parses `bytes` into `message`, and empties them. It first counts what the message holds, and
// reserves the memory for that; so a request that is refused has allocated next to nothing.
StatusOr<RequestBudget::Reservation> Decode(grpc::ByteBuffer& bytes, RequestBudget& budget,
                                            const MemoryShare& share,
                                            google::protobuf::Message& message);

grpc::ByteBuffer Encode(const google::protobuf::Message& message);

}  // namespace artifact_bloom
