#include "src/catalog/revision.h"

#include <algorithm>

namespace artifact_bloom {

StatusOr<RandomId> IdFromBytes(std::string_view what, std::string_view bytes) {
  RandomId id{};
  if (bytes.size() != id.size()) {
    return InvalidArgument(what, " has 16 bytes, and this one has ", bytes.size());
  }
  std::ranges::copy(AsBytes(bytes), id.begin());
  return id;
}

StatusOr<std::optional<RandomId>> OptionalIdFromBytes(std::string_view what,
                                                      std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  AB_ASSIGN_OR_RETURN(const RandomId id, IdFromBytes(what, bytes));
  return id;
}

StatusOr<RandomId> IdFromHex(std::string_view hex) {
  const std::string bytes = FromHex(hex).value_or("");
  if (bytes.size() != sizeof(RandomId)) return InvalidArgument("it must be 32 hex digits");
  return IdFromBytes("an id", bytes);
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
  return Unavailable("catalog ", name,
                     " awaits its first sync, or the last one found too many blobs missing; see "
                     "'artifact-bloom status' on a server that has its --sync");
}

Status MayNameDeletedBlobs(std::string_view name) {
  return Unavailable("catalog ", name,
                     " was restored or has lost commits, so it may name blobs that were deleted "
                     "since; collect it with a listing of the store, or replace it from the store");
}

Status StayedLocked(std::string_view name, Duration wait) {
  return Unavailable("catalog ", name, " stayed locked or busy for ", FormatDuration(wait),
                     ", and nothing was changed; 'artifact-bloom status' names who holds its lock");
}

Status HasAnotherIdentity(std::string_view name) {
  return FailedPrecondition("catalog ", name,
                            " was dropped and made anew since this call was prepared, and nothing "
                            "was changed; start again");
}

Status LeaseLost(std::string_view cause) { return Because(Cause::kLeaseLost, Aborted(cause)); }

Status UnknownCatalog(std::string_view name) {
  return NotFound(
      "there is no catalog ", Quoted(name),
      "; create it with 'artifact-bloom catalog create NAME', or 'init --catalog NAME'");
}

}  // namespace artifact_bloom
