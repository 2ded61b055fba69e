#include "server/redis/redis_key.h"

#include <charconv>

namespace artifact_bloom {
namespace {

Status SetOption(std::string_view option, RedisKey& key) {
  using Mode = Consistency::Mode;
  constexpr std::string_view kAtLeast = "at_least=";
  if (option == "keys" || option == "raw") {
    (option == "keys" ? key.has_text_keys : key.has_raw_digests) = true;
    return key.has_text_keys && key.has_raw_digests
               ? InvalidArgument("a key may have only one of :keys and :raw")
               : OkStatus();
  }
  if (option != "cached" && !option.starts_with(kAtLeast)) {
    return InvalidArgument(
        "a key is a catalog's name and then any of :keys, :raw, :cached and "
        ":at_least=VERSION, and there is no option ",
        Quoted(option));
  }
  if (key.consistency.mode != Mode::kLatest)
    return InvalidArgument("a key may have only one of :cached and :at_least");
  key.consistency.mode = option == "cached" ? Mode::kCached : Mode::kAtLeastVersion;
  if (option == "cached") return OkStatus();
  option.remove_prefix(kAtLeast.size());
  const auto [end, error] = std::from_chars(option.begin(), option.end(), key.consistency.version);
  if (error == std::errc() && end == option.end()) return OkStatus();
  return InvalidArgument(Quoted(option), " is not a version number");
}

}  // namespace

StatusOr<RedisKey> RedisKey::Parse(std::string_view text) {
  constexpr size_t kLongestKey = 255;
  if (text.size() > kLongestKey) return InvalidArgument("the key is too long");
  const auto take_part = [&text] {
    const std::string_view part = text.substr(0, text.find(':'));
    text.remove_prefix(part.size());
    return part;
  };
  const std::string_view name = take_part();
  AB_RETURN_IF_ERROR(CheckCatalogName(name));
  RedisKey key{std::string(name)};
  while (!text.empty()) {
    text.remove_prefix(1);
    AB_RETURN_IF_ERROR(SetOption(take_part(), key));
  }
  return key;
}

}  // namespace artifact_bloom
