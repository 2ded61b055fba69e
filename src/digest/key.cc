#include "src/digest/key.h"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace artifact_bloom {
namespace {

StatusOr<std::string> ToNfc(std::string_view text) {
  utf8proc_uint8_t* composed = nullptr;
  const auto length =
      utf8proc_map(AsBytes(text).data(), std::ssize(text), &composed,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(composed, std::free);
  if (length < 0) return InvalidArgument("invalid key: ", utf8proc_errmsg(length));
  return std::string(AsText({composed, static_cast<size_t>(length)}));
}

void HashPart(std::string_view part, Sha256& hash) {
  std::array<uint8_t, 4> length{};
  for (size_t i = 0; i < length.size(); ++i) length[i] = part.size() >> (24 - (8 * i));
  hash.Update(AsText(length));
  hash.Update(part);
}

}  // namespace

std::string_view NameOf(KeyNormalization normalization) {
  return normalization == KeyNormalization::kNfc ? "nfc" : "none";
}

KeyNormalization KeyNormalizationNamed(std::string_view name) {
  return name == "nfc" ? KeyNormalization::kNfc : KeyNormalization::kNone;
}

Status CheckTakesKeys(Algorithm algorithm) {
  if (algorithm == kSha256) return OkStatus();
  return InvalidArgument("text keys are hashed with sha256, and the algorithm is ",
                         algorithm.name());
}

StatusOr<Digest> DigestOfKey(const Key& key, KeyNormalization normalization) {
  if (key.empty()) return InvalidArgument("invalid key: it needs at least one part");
  Sha256 hash;
  hash.Update("ABK1");
  for (const std::string& part : key) {
    if (!IsValidUtf8(part)) {
      return InvalidArgument("invalid key: ", Quoted(part), " is not valid UTF-8");
    }
    if (normalization == KeyNormalization::kNfc) {
      AB_ASSIGN_OR_RETURN(const std::string composed, ToNfc(part));
      HashPart(composed, hash);
    } else {
      HashPart(part, hash);
    }
  }
  return hash.Finish();
}

}  // namespace artifact_bloom
