#include "server/token_file.h"

#include "platform/decoding.h"
#include "src/util/log.h"

namespace artifact_bloom {

Status TokenFile::Reload() {
  if (path_.empty()) return OkStatus();
  const StatusOr<std::string> content = ReadSmallText(path_);
  AB_RETURN_IF_ERROR(WithContext(content.status(), "--tokens-file"));
  const Digest hash = Sha256::Of(*content);
  if (hash == loaded_hash_) return OkStatus();
  const StatusOr<size_t> count = gatekeeper_.SetTokens(*content);
  AB_RETURN_IF_ERROR(WithContext(count.status(), path_));
  if (*count == 0) {
    LogWarning(path_,
               " has no tokens, so every call is refused; add lines of the form TOKEN ROLE "
               "CATALOG[,CATALOG...]");
  } else {
    LogInfo("read ", *count, " tokens from ", path_);
  }
  loaded_hash_ = hash;
  return OkStatus();
}

}  // namespace artifact_bloom
