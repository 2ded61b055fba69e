#include "tests/harness/bucket.h"

#include <absl/strings/str_split.h>

namespace artifact_bloom {

std::string RegistryKey(const Digest& digest) {
  return Cat("docker/registry/v2/blobs/sha256/", digest.Hex().substr(0, 2), "/", digest.Hex(),
             "/data");
}

void MockBucket::Put(const std::string& key, bool is_empty) {
  const std::lock_guard lock(mutex_);
  objects_[key] = is_empty;
}

void MockBucket::Delete(const std::string& key) {
  const std::lock_guard lock(mutex_);
  objects_.erase(key);
}

void MockBucket::SetHook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

// NOLINTBEGIN(concurrency-mt-unsafe): see the header.
void MockBucket::UseHere() const {
  for (const char* name :
       {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SHARED_CREDENTIALS_FILE", "HOME"})
    unsetenv(name);
  setenv("AWS_ENDPOINT_URL_S3", endpoint().c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

HttpResponse MockBucket::Respond(const std::string& request) {
  constexpr std::string_view kBucket = "/store/";
  const size_t start = request.find(' ') + 1;
  const std::string target = request.substr(start, request.find(' ', start) - start);
  HttpResponse response{404};
  std::shared_lock lock(mutex_);
  if (target.starts_with(kBucket) && request.starts_with("GET")) {
    ++lists;
    response = List(target.substr(target.find('?') + 1));
  } else if (target.starts_with(kBucket)) {
    ++heads;
    const auto object = objects_.find(FormDecode(target.substr(kBucket.size())));
    if (object != objects_.end()) response = {200, object->second ? "" : "blob"};
    if (target == kBucket) response = {200};
  }
  const Hook hook = hook_;
  lock.unlock();
  if (hook) hook(request, response);
  std::this_thread::sleep_for(delay.load());
  return response;
}

HttpResponse MockBucket::List(std::string_view query) const {
  std::map<std::string, std::string> parameters;
  for (const auto pair : absl::StrSplit(std::string(query), '&'))
    parameters.insert(absl::StrSplit(pair, '='));
  const std::string prefix = FormDecode(parameters["prefix"]);
  std::string after = FormDecode(parameters["continuation-token"]);
  if (after.empty() && !ignores_start_after) after = FormDecode(parameters["start-after"]);

  auto object = after < prefix ? objects_.lower_bound(prefix) : objects_.upper_bound(after);
  if (starts_only_after_a_key && !parameters["start-after"].empty() && !objects_.contains(after))
    object = objects_.end();
  const auto has_more = [&] {
    return object != objects_.end() && object->first.starts_with(prefix);
  };
  std::string xml = "<ListBucketResult>";
  for (size_t count = 0; count < page_size && has_more(); ++count, ++object) {
    xml.append("<Contents><Key>").append(object->first);
    xml.append(object->second ? "</Key><Size>0</Size></Contents>"
                              : "</Key><Size>4</Size></Contents>");
  }
  xml += has_more() ? Cat("<IsTruncated>true</IsTruncated><NextContinuationToken>",
                          std::prev(object)->first, "</NextContinuationToken>")
                    : "<IsTruncated>false</IsTruncated>";
  return {200, xml + "</ListBucketResult>"};
}

}  // namespace artifact_bloom
