#include "sources/feeds/layout.h"

#include <algorithm>

#include "platform/http_client.h"

namespace artifact_bloom {
namespace {

const std::string& EmptyBlobHex() {
  static const std::string kHex = Sha256::Of("").Hex();
  return kHex;
}

// A blob's name is its hex, or what is left of that after one or two folders named for two digits
// each.
std::optional<std::string> SwapHex(std::string_view path, std::string_view from,
                                   std::string_view to) {
  for (const size_t shard_digits : {4, 2, 0}) {
    for (const size_t omitted : {size_t{0}, shard_digits}) {
      const auto spell = [&](std::string_view hex) {
        std::string text = "/";
        for (size_t i = 0; i < shard_digits; i += 2) text.append(hex.substr(i, 2)).push_back('/');
        return text.append(hex.substr(omitted));
      };
      const std::string old_part = spell(from);
      std::string rooted = Cat("/", path);
      if (const size_t place = rooted.rfind(old_part); place != std::string::npos)
        return rooted.replace(place, old_part.size(), spell(to)).substr(1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> LayoutOf(std::string_view path, const Digest& digest) {
  return SwapHex(path, digest.Hex(), EmptyBlobHex());
}

std::optional<std::string> PathIn(std::string_view layout, const Digest& digest) {
  return SwapHex(layout, EmptyBlobHex(), digest.Hex());
}

std::string RegistryLayout(std::string_view root) {
  constexpr std::string_view kWay = "/docker/registry/v2/blobs/sha256/";
  const std::string rooted = Cat("/", root);
  size_t behind = kWay.size();
  while (!rooted.ends_with(kWay.substr(0, behind))) --behind;
  return Cat(kWay.substr(behind), EmptyBlobHex().substr(0, 2), "/", EmptyBlobHex(), "/data");
}

bool IsPlainPath(std::string_view path) {
  constexpr size_t kLongestKey = 1024;
  const auto stays = [](std::string_view reading) {
    const std::string enclosed = Cat("/", reading, "/");
    return !enclosed.contains("//") && !enclosed.contains("/./") && !enclosed.contains("/../") &&
           !enclosed.contains('\\');
  };
  // A proxy before the store may decode the path once more than it should.
  return path.size() <= kLongestKey && Printable(path) == path && stays(path) &&
         stays(FormDecode(std::string(path)));
}

}  // namespace artifact_bloom
