#include "server/http/message_body.h"

#include <nlohmann/json.hpp>

#include "artifact_bloom/v1/existence.pb.h"
#include "src/digest/subjects.h"

namespace artifact_bloom {
namespace {

using google::protobuf::FieldDescriptor;

Status SetDigestList(const nlohmann::json& value, v1::DigestList& list) {
  const auto is_string = [](const nlohmann::json& one) { return one.is_string(); };
  if (!value.is_array() || !std::ranges::all_of(value, is_string))
    return InvalidArgument("it must be a list of strings");
  AB_RETURN_IF_ERROR(CheckBatchSize(value.size()));
  for (const nlohmann::json& one : value) list.add_texts(one.get_ref<const std::string&>());
  return OkStatus();
}

Status SetTextField(const std::string& text, const FieldDescriptor& field,
                    google::protobuf::Message& request) {
  const google::protobuf::Reflection& fields = *request.GetReflection();
  if (field.type() == FieldDescriptor::TYPE_STRING) {
    fields.SetString(&request, &field, text);
  } else if (field.type() == FieldDescriptor::TYPE_BYTES) {
    const std::optional<std::string> bytes = FromHex(text);
    if (!bytes) return InvalidArgument("it must be hex digits");
    fields.SetString(&request, &field, *bytes);
  } else {
    const google::protobuf::EnumDescriptor& type = *field.enum_type();
    const auto* choice = type.FindValueByName(absl::AsciiStrToUpper(Cat(type.name(), "_", text)));
    if (choice == nullptr) return InvalidArgument("there is no choice ", Quoted(text));
    fields.SetEnum(&request, &field, choice);
  }
  return OkStatus();
}

Status SetField(const nlohmann::json& value, const FieldDescriptor& field,
                google::protobuf::Message& request) {
  const google::protobuf::Reflection& fields = *request.GetReflection();
  switch (field.type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return SetDigestList(value,
                           static_cast<v1::DigestList&>(*fields.MutableMessage(&request, &field)));
    case FieldDescriptor::TYPE_BOOL:
      if (!value.is_boolean()) return InvalidArgument("it must be true or false");
      fields.SetBool(&request, &field, value);
      return OkStatus();
    case FieldDescriptor::TYPE_DOUBLE:
      if (!value.is_number()) return InvalidArgument("it must be a number");
      fields.SetDouble(&request, &field, value);
      return OkStatus();
    case FieldDescriptor::TYPE_UINT32:
    case FieldDescriptor::TYPE_UINT64:
      if (!value.is_number_unsigned()) return InvalidArgument("it must be a whole number");
      field.type() == FieldDescriptor::TYPE_UINT64
          ? fields.SetUInt64(&request, &field, value)
          : fields.SetUInt32(&request, &field,
                             std::min<uint64_t>(value.get<uint64_t>(), UINT32_MAX));
      return OkStatus();
    default:
      if (!value.is_string()) return InvalidArgument("it must be a string");
      return SetTextField(value, field, request);
  }
}

}  // namespace

Status ParseMessageBody(std::string_view json, google::protobuf::Message& request) {
  // The parser would take a NUL for the end, and pass over what follows.
  const auto body = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!body.is_object() || json.contains('\0'))
    return InvalidArgument("the body must be a JSON object, in UTF-8");
  for (const auto& [name, value] : body.items()) {
    const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName(name);
    if (field == nullptr || name == "catalog" || name == "write_id")
      return InvalidArgument("this route has no field ", Quoted(name));
    AB_RETURN_IF_ERROR(WithContext(SetField(value, *field, request), name));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
