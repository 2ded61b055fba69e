#include "sources/collection/image_manifest.h"

#include <nlohmann/json.hpp>

namespace artifact_bloom {
namespace {

// The registry is written in Go, which matches the keys of JSON in any case.
std::vector<const nlohmann::json*> MembersNamed(const nlohmann::json& object,
                                                std::string_view name) {
  std::vector<const nlohmann::json*> members;
  if (!object.is_object()) return members;
  for (const auto& [key, value] : object.items()) {
    if (ToLower(key) == name) members.push_back(&value);
  }
  return members;
}

// The first version of Docker's format has "blobSum" for "digest".
std::vector<Digest> DigestsOfDescriptor(const nlohmann::json& descriptor) {
  std::vector<Digest> digests;
  for (const char* name : {"digest", "blobsum"}) {
    for (const nlohmann::json* text : MembersNamed(descriptor, name)) {
      const auto digest = ParseDigestText(text->is_string() ? text->get<std::string>() : "");
      if (digest.ok()) digests.push_back(*digest);
    }
  }
  return digests;
}

// An index may also list plain blobs, as BuildKit's cache does.
bool DescribesManifest(const nlohmann::json& descriptor) {
  const auto types = MembersNamed(descriptor, "mediatype");
  const std::string type =
      types.empty() || !types[0]->is_string() ? "" : types[0]->get<std::string>();
  return type.empty() || type.contains(".manifest.") || type.contains(".index.");
}

}  // namespace

StatusOr<ImageManifest> ImageManifest::Parse(std::string_view content) {
  // The registry accepts text that is not UTF-8, and the parser would not.
  const auto json =
      nlohmann::json::parse(ToValidUtf8(content), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return DataLoss("it is not a JSON object");
  ImageManifest manifest;
  // Any descriptor at the top, or in a list there, counts. So a new kind of part is kept too.
  for (const auto& [key, value] : json.items()) {
    const std::string name = ToLower(key);
    const auto take = [&](const nlohmann::json& descriptor) {
      for (const Digest& digest : DigestsOfDescriptor(descriptor)) {
        if (name == "subject") {
          manifest.subject = digest;
          continue;
        }
        manifest.parts.push_back(digest);
        if (name == "manifests" && DescribesManifest(descriptor))
          manifest.children.push_back(digest);
      }
    };
    value.is_array() ? static_cast<void>(std::ranges::for_each(value, take)) : take(value);
  }
  return manifest;
}

}  // namespace artifact_bloom
