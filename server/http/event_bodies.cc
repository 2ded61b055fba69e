#include "server/http/event_bodies.h"

#include <nlohmann/json.hpp>

namespace artifact_bloom {
namespace {

using Json = nlohmann::json;

// Null if there is none.
const Json* MemberAt(const Json& root, std::initializer_list<const char*> names) {
  const Json* node = &root;
  for (const char* name : names) {
    const auto member = node->find(name);
    if (member == node->end()) return nullptr;
    node = &*member;
  }
  return node;
}

std::optional<std::string> TextAt(const Json& root, std::initializer_list<const char*> names) {
  const Json* node = MemberAt(root, names);
  if (node == nullptr || !node->is_string()) return std::nullopt;
  return node->get<std::string>();
}

// Text that is not JSON gives a value without members.
Json ParseLeniently(std::string_view json) {
  return Json::parse(json, nullptr, /*allow_exceptions=*/false);
}

// Says what a body is, if it is of a form that we know and cannot use.
Status RefusalOf(const Json& node) {
  if (TextAt(node, {"Type"}).value_or("").ends_with("Confirmation")) {
    return InvalidArgument(
        "the body asks to confirm a subscription of Amazon SNS, and this server opens no address "
        "that a request names; send the bucket's events through EventBridge instead");
  }
  if (node.contains("userIdentity") || MemberAt(node, {"detail", "userIdentity"}) != nullptr ||
      node.contains("requestParameters") ||
      MemberAt(node, {"detail", "requestParameters"}) != nullptr) {
    return InvalidArgument(
        "the body is a record of CloudTrail, which does not name the objects of a bulk delete; "
        "send the bucket's own notifications, such as EventBridge's Object Created and Object "
        "Deleted");
  }
  return InvalidArgument(
      "the body is not an S3 notification: JSON with Records, or with EventBridge's detail, "
      "perhaps in a message of SQS or SNS");
}

// Unset unless the node is one record of a notification, or one event of EventBridge.
std::optional<StoreEvent> AsS3Event(const Json& node) {
  // Amazon sends this when notifications are set up.
  if (TextAt(node, {"Event"}) == "s3:TestEvent") return StoreEvent();
  const char* part = node.contains("detail") ? "detail" : "s3";
  const std::optional<std::string> bucket = TextAt(node, {part, "bucket", "name"});
  const std::optional<std::string> key = TextAt(node, {part, "object", "key"});
  if (!bucket || !key) return std::nullopt;
  // Our own HEAD makes such an event, and heeding it would never end.
  if (TextAt(node, {"eventName"}).value_or("").contains("ObjectAccessed")) return StoreEvent();
  return StoreEvent{*bucket, *key};
}

// Takes off the wrappings that a notification has gathered on its way, and adds its events.
Status AddS3Events(const Json& node, int depth, std::vector<StoreEvent>& events) {
  constexpr int kMostWrappings = 12;
  if (depth > kMostWrappings) return RefusalOf({});
  if (node.is_array()) {
    for (const Json& element : node) AB_RETURN_IF_ERROR(AddS3Events(element, depth + 1, events));
    return OkStatus();
  }
  if (std::optional<StoreEvent> event = AsS3Event(node)) {
    events.push_back(*std::move(event));
    return OkStatus();
  }
  if (TextAt(node, {"Type"}).value_or("").ends_with("Confirmation")) return RefusalOf(node);
  // Lists of records or of messages, and then the places where SQS and SNS keep a message's text.
  for (const char* name : {"Records", "Messages", "body", "Body", "Sns", "Message"}) {
    const Json* inner = MemberAt(node, {name});
    if (inner == nullptr) continue;
    if (!inner->is_string()) return AddS3Events(*inner, depth + 1, events);
    return AddS3Events(ParseLeniently(inner->get_ref<const std::string&>()), depth + 1, events);
  }
  return RefusalOf(node);
}

}  // namespace

StatusOr<std::vector<StoreEvent>> ParseS3Events(std::string_view json) {
  std::vector<StoreEvent> events;
  AB_RETURN_IF_ERROR(AddS3Events(ParseLeniently(json), 0, events));
  return events;
}

StatusOr<std::vector<StoreEvent>> ParseRegistryEvents(std::string_view json) {
  Status refusal = InvalidArgument(
      "the body is not a registry's notification: JSON with events, each with an action and a "
      "target");
  const Json body = ParseLeniently(json);
  const Json* records = MemberAt(body, {"events"});
  if (records == nullptr || !records->is_array()) return refusal;
  std::vector<StoreEvent> events;
  for (const Json& record : *records) {
    const std::optional<std::string> action = TextAt(record, {"action"});
    if (!action || !record.contains("target")) return refusal;
    // The deletion of a tag names no digest, and a blob may have another algorithm.
    const auto digest = ParseDigestText(TextAt(record, {"target", "digest"}).value_or(""));
    events.push_back(digest.ok() && action != "pull" ? StoreEvent{.digest = *digest}
                                                     : StoreEvent());
  }
  return events;
}

}  // namespace artifact_bloom
