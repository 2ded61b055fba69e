#include "sources/store/folder_walk.h"

#include <algorithm>
#include <vector>

namespace artifact_bloom {
namespace {

std::pair<dev_t, ino_t> IdentityOf(const std::filesystem::path& folder) {
  struct stat facts{};
  stat(folder.c_str(), &facts);
  return {facts.st_dev, facts.st_ino};
}

class Walker {
 public:
  Walker(const WalkOptions& options, const std::function<Status(const FoundFile&)>& visit)
      : options_(options), visit_(visit) {}

  Status Walk(const std::filesystem::path& folder, bool is_behind_link) {
    constexpr size_t kMostUnordered = 4096;
    const auto identity = IdentityOf(folder);
    if (std::ranges::count(ancestors_, identity) > 0) return OkStatus();
    std::error_code error;
    std::filesystem::directory_iterator entry(folder, error);
    // A store deletes folders while it runs.
    if (error == std::errc::no_such_file_or_directory && !ancestors_.empty()) return OkStatus();

    ancestors_.push_back(identity);
    Entries entries;
    for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
      entries.push_back(*entry);
      if (options_.is_unordered && entries.size() == kMostUnordered)
        AB_RETURN_IF_ERROR(Visit(std::exchange(entries, {}), is_behind_link));
    }
    if (error) {
      const Status unread = FailedPrecondition("cannot read folder ", folder, ": ", error);
      const bool is_all_gone =
          ancestors_.size() == 1 && error == std::errc::no_such_file_or_directory;
      return is_all_gone ? Because(Cause::kBlobsMissing, unread) : unread;
    }
    AB_RETURN_IF_ERROR(Visit(std::move(entries), is_behind_link));
    ancestors_.pop_back();
    return OkStatus();
  }

 private:
  using Entries = std::vector<std::filesystem::directory_entry>;

  Status Visit(Entries entries, bool is_behind_link) {
    if (options_.stop.stop_requested()) return Cancelled("the listing was stopped");
    std::ranges::sort(entries, {},
                      [](const auto& entry) -> auto& { return entry.path().native(); });
    for (const std::filesystem::directory_entry& entry : entries) {
      if (options_.skips(entry.path())) continue;
      std::error_code ignored;
      const bool is_link = entry.is_symlink(ignored);
      struct stat facts{};
      if (stat(entry.path().c_str(), &facts) == 0) {
        AB_RETURN_IF_ERROR(S_ISDIR(facts.st_mode)
                               ? Walk(entry.path(), is_behind_link || is_link)
                               : visit_({entry.path(), &facts, is_link, is_behind_link}));
      } else if (errno != ENOENT && errno != ENOTDIR) {
        return SystemError("cannot read ", entry.path());
      } else if (std::filesystem::is_symlink(entry.path(), ignored)) {
        // Without a link, it was deleted a moment ago.
        AB_RETURN_IF_ERROR(visit_({entry.path(), nullptr, true, is_behind_link}));
      }
    }
    return OkStatus();
  }

  const WalkOptions& options_;
  const std::function<Status(const FoundFile&)>& visit_;
  std::vector<std::pair<dev_t, ino_t>> ancestors_;
};

}  // namespace

Status WalkFolder(const std::filesystem::path& root, const WalkOptions& options,
                  const std::function<Status(const FoundFile&)>& visit) {
  const auto before = IdentityOf(root);
  AB_RETURN_IF_ERROR(Walker(options, visit).Walk(root, /*is_behind_link=*/false));
  // What was to come has then seemed deleted.
  if (IdentityOf(root) == before) return OkStatus();
  return Unavailable("folder ", root, " was unmounted or replaced while it was read");
}

}  // namespace artifact_bloom
