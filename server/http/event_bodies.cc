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

std::string TextAt(const Json& root, std::initializer_list<const char*> names) {
  const Json* node = MemberAt(root, names);
  return node != nullptr && node->is_string() ? node->get<std::string>() : "";
}

StoreEvent FromS3Record(const Json& record) {
  // Our own HEAD makes such an event, and heeding it would never end.
  if (TextAt(record, {"eventName"}).contains("ObjectAccessed")) return {};
  const char* part = record.contains("detail") ? "detail" : "s3";
  return {TextAt(record, {part, "bucket", "name"}), TextAt(record, {part, "object", "key"})};
}

StoreEvent FromRegistryRecord(const Json& record) {
  const StatusOr<Digest> digest = ParseDigestText(TextAt(record, {"target", "digest"}));
  if (!digest.ok() || TextAt(record, {"action"}) == "pull") return {};
  return {.digest = *digest};
}

StatusOr<std::vector<StoreEvent>> EventsOf(const Json* records, StoreEvent (*read)(const Json&),
                                           const char* expected) {
  if (records == nullptr || !records->is_array())
    return InvalidArgument("the body is not ", expected);
  std::vector<StoreEvent> events;
  events.reserve(records->size());
  for (const Json& record : *records) {
    if (!record.is_object()) return InvalidArgument("the body is not ", expected);
    events.push_back(read(record));
  }
  return events;
}

}  // namespace

StatusOr<std::vector<StoreEvent>> ParseS3Events(std::string_view json) {
  const Json body = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  // One event of EventBridge, or the test that Amazon sends when notifications are set up.
  if (body.contains("detail") || TextAt(body, {"Event"}) == "s3:TestEvent")
    return std::vector{FromS3Record(body)};
  return EventsOf(body.is_array() ? &body : MemberAt(body, {"Records"}), FromS3Record,
                  "an S3 notification: JSON with Records, or with EventBridge's detail");
}

StatusOr<std::vector<StoreEvent>> ParseRegistryEvents(std::string_view json) {
  const Json body = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  return EventsOf(MemberAt(body, {"events"}), FromRegistryRecord,
                  "a registry's notification: JSON with events");
}

}  // namespace artifact_bloom
