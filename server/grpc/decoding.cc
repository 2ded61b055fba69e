#include "server/grpc/decoding.h"

#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "artifact_bloom/v1/existence.pb.h"
#include "server/grpc/internals.h"
#include "src/digest/subjects.h"

namespace artifact_bloom {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using Serialization = grpc::SerializationTraits<google::protobuf::Message>;

// What parsing and translating a string or a message takes, besides its bytes.
constexpr uint64_t kBytesPerField = 128;

Status Malformed() {
  return InvalidArgument("the request is malformed, or has text that is not valid UTF-8");
}

Status Inflate(grpc::ByteBuffer& bytes) {
  std::vector<grpc::Slice> slices;
  {
    grpc::ProtoBufferReader reader(&bytes);
    google::protobuf::io::GzipInputStream inflater(&reader);
    const void* data = nullptr;
    for (int size = 0; inflater.Next(&data, &size);) {
      if (std::cmp_greater(inflater.ByteCount(), kMaxMessageBytes)) {
        return ResourceExhausted("the request inflates to more than ", HumanBytes(kMaxMessageBytes),
                                 "; split it");
      }
      slices.emplace_back(data, size);
    }
    if (inflater.ZlibErrorCode() != Z_STREAM_END)
      return InvalidArgument("the request's compression is damaged");
  }
  bytes = grpc::ByteBuffer(slices.data(), slices.size());
  return OkStatus();
}

// Counts a message's fields, and those of the messages in it, without keeping any.
class FieldCounter {
 public:
  explicit FieldCounter(uint64_t most_fields) : most_fields_(most_fields) {}

  // Returns false if the message is malformed, or has too many fields.
  bool Count(CodedInputStream& input, const Descriptor& type) {
    const bool is_list = &type == v1::DigestList::descriptor();
    while (const uint32_t tag = input.ReadTag()) {
      if (++fields_ > most_fields_) return false;
      const auto* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
      if (is_list && field != nullptr && field->is_repeated()) ++digests_;
      const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
      // No proto3 has groups, and the fields in one would go uncounted.
      if (wire_type == WireFormatLite::WIRETYPE_START_GROUP) return false;
      if (field == nullptr || field->message_type() == nullptr ||
          wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
        if (!WireFormatLite::SkipField(&input, tag)) return false;
        continue;
      }
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      if (!Count(input, *field->message_type())) return false;
      input.PopLimit(outer);
    }
    return true;
  }

  uint64_t fields() const { return fields_; }
  uint64_t digests() const { return digests_; }
  bool has_stopped_early() const { return fields_ > most_fields_; }

 private:
  const uint64_t most_fields_;
  uint64_t fields_ = 0;
  uint64_t digests_ = 0;
};

StatusOr<uint64_t> CountFields(grpc::ByteBuffer& bytes, const Descriptor& type, uint64_t most) {
  // A field takes two bytes at least.
  constexpr size_t kTooShortToMatter = 256;
  if (bytes.Length() <= kTooShortToMatter) return bytes.Length() / 2;
  grpc::ProtoBufferReader reader(&bytes);
  CodedInputStream input(&reader);
  FieldCounter counter(most);
  const bool is_whole = counter.Count(input, type);
  if (counter.has_stopped_early() && counter.digests() > kMaxBatchSize) return BatchIsTooLarge();
  AB_RETURN_IF_ERROR(CheckBatchSize(counter.digests()));
  if (!is_whole && !counter.has_stopped_early()) return Malformed();
  return counter.fields();
}

}  // namespace

StatusOr<RequestBudget::Reservation> Decode(grpc::ByteBuffer& bytes, RequestBudget& budget,
                                            const MemoryShare& share,
                                            google::protobuf::Message& message) {
  if (!bytes.Valid()) return InvalidArgument("the call has no request");
  if (IsCompressed(bytes)) AB_RETURN_IF_ERROR(Inflate(bytes));
  AB_ASSIGN_OR_RETURN(const uint64_t fields, CountFields(bytes, *message.GetDescriptor(),
                                                         budget.bytes() / kBytesPerField));
  // The bytes as they came, and as they are parsed.
  AB_ASSIGN_OR_RETURN(RequestBudget::Reservation reservation,
                      budget.Reserve((2 * bytes.Length()) + (fields * kBytesPerField), share));
  if (!Serialization::Deserialize(&bytes, &message).ok()) return Malformed();
  return reservation;
}

grpc::ByteBuffer Encode(const google::protobuf::Message& message) {
  grpc::ByteBuffer bytes;
  bool is_owned = false;
  // Only a message above 2 GiB fails.
  static_cast<void>(Serialization::Serialize(message, &bytes, &is_owned));
  return bytes;
}

}  // namespace artifact_bloom
