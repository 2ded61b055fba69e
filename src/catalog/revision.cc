#include "src/catalog/revision.h"

#include <algorithm>

namespace artifact_bloom {

StatusOr<CommitId> CommitIdFromBytes(std::string_view bytes) {
  CommitId id{};
  if (bytes.size() != id.size()) {
    return InvalidArgument("a commit id has 16 bytes, and this one has ", bytes.size());
  }
  std::ranges::copy(AsBytes(bytes), id.begin());
  return id;
}

StatusOr<CommitId> CommitIdFromHex(std::string_view hex) {
  const std::string bytes = FromHex(hex).value_or("");
  if (bytes.size() != sizeof(CommitId)) return InvalidArgument("it must be 32 hex digits");
  return CommitIdFromBytes(bytes);
}

Status CheckCatalogName(std::string_view name) {
  constexpr size_t kLongestName = 63;
  const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '.' || c == '_' || c == '-'; };
  if (!name.empty() && name.size() <= kLongestName && is_plain(name.front()) &&
      std::ranges::all_of(name, is_allowed)) {
    return OkStatus();
  }
  return InvalidArgument(Quoted(name),
                         " is not a catalog name: use up to 63 of a-z, 0-9, '.', "
                         "'_' and '-', starting with a letter or digit");
}

Status AwaitsFirstSync(std::string_view name) {
  return Unavailable(
      "catalog ", name,
      " awaits its first sync; see 'artifact-bloom status' on a server that has its --sync");
}

Status StayedLocked(std::string_view name, Duration wait) {
  return Unavailable("catalog ", name, " stayed locked or busy for ", FormatDuration(wait),
                     ", and nothing was changed; 'artifact-bloom status' names who holds its lock");
}

Status UnknownCatalog(std::string_view name) {
  return NotFound(
      "there is no catalog ", Quoted(name),
      "; create it with 'artifact-bloom catalog create NAME', or 'init --catalog NAME'");
}

}  // namespace artifact_bloom
