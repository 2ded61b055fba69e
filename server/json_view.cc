#include "server/json_view.h"

#include "artifact_bloom/v1/existence.pb.h"
#include "src/digest/algorithm.h"

namespace artifact_bloom {
namespace {

using google::protobuf::FieldDescriptor;

nlohmann::ordered_json FieldToJson(const google::protobuf::Message& message,
                                   const FieldDescriptor* field) {
  const google::protobuf::Reflection& values = *message.GetReflection();
  if (field->is_repeated()) {
    auto list = nlohmann::ordered_json::array();
    for (int i = 0; i < values.FieldSize(message, field); ++i) {
      list.push_back(ToJson(values.GetRepeatedMessage(message, field, i)));
    }
    return list;
  }
  if (field->message_type() == v1::DigestList::descriptor()) {
    auto list = nlohmann::ordered_json::array();
    const auto& digests = static_cast<const v1::DigestList&>(values.GetMessage(message, field));
    const Algorithm algorithm = Algorithm::Named(digests.algorithm()).value_or(kSha256);
    for (const Digest& digest : algorithm.Unpack(digests.packed()))
      list.push_back(algorithm.Hex(digest));
    return list;
  }
  switch (field->type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return values.HasField(message, field) ? ToJson(values.GetMessage(message, field)) : nullptr;
    case FieldDescriptor::TYPE_BYTES:
      return ToHex(AsBytes(values.GetString(message, field)));
    case FieldDescriptor::TYPE_STRING:
      return values.GetString(message, field);
    case FieldDescriptor::TYPE_ENUM:
      // TASK_LIST becomes "list", as requests spell their choices.
      return ToLower(
          values.GetEnum(message, field)->name().substr(field->enum_type()->name().size() + 1));
    case FieldDescriptor::TYPE_BOOL:
      return values.GetBool(message, field);
    case FieldDescriptor::TYPE_DOUBLE:
      return values.GetDouble(message, field);
    case FieldDescriptor::TYPE_UINT32:
      return values.GetUInt32(message, field);
    default:
      return values.GetUInt64(message, field);
  }
}

}  // namespace

nlohmann::ordered_json ToJson(const google::protobuf::Message& message) {
  auto object = nlohmann::ordered_json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    object[field->name()] = FieldToJson(message, field);
  }
  return object;
}

}  // namespace artifact_bloom
