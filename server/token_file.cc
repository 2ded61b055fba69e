#include "server/token_file.h"

#include "platform/file.h"
#include "src/util/log.h"

namespace artifact_bloom {

Status TokenFile::Reload() {
  if (path_.empty()) return OkStatus();
  AB_ASSIGN_OR_RETURN(const std::string content, ReadSmallFile(path_));
  const Digest hash = Sha256::Of(content);
  if (hash == loaded_hash_) return OkStatus();
  const size_t start = content.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  const StatusOr<size_t> count = gatekeeper_.SetTokens(std::string_view(content).substr(start));
  AB_RETURN_IF_ERROR(WithContext(count.status(), path_));
  LogInfo("read ", *count, " tokens from ", path_);
  loaded_hash_ = hash;
  return OkStatus();
}

}  // namespace artifact_bloom
