#include "src/digest/digest.h"
#include "src/digest/key.h"
#include "tests/fuzz/require.h"

namespace artifact_bloom {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = AsText({data, size});
  const std::string lower = ToLower(text);
  const std::string hex = lower.starts_with("sha256:") ? lower.substr(7) : lower;
  const StatusOr<Digest> digest = ParseDigestText(text);
  Require(digest.ok() ==
          (hex.size() == 64 && hex.find_first_not_of("0123456789abcdef") == std::string::npos));
  Require(!digest.ok() || digest->Hex() == hex);
  RequireReadable(digest.status());
  Require(DigestOfKey({std::string(text)}, KeyNormalization::kNfc).ok() == IsValidUtf8(text));
  return 0;
}

}  // namespace artifact_bloom
