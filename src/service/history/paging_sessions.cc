#include "src/service/history/paging_sessions.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

// A page is held as digests, and as the message that waits for the client.
constexpr uint64_t kPageBytesPerDigest = 2 * Digest::kSize;

}  // namespace

Status PagingSession::CheckWanted() const {
  AB_RETURN_IF_ERROR(limits_.Check(context_.clock.Now()));
  return caller_.PermitStill(position_.catalog, Role::kWrite);
}

Status PagingSession::BeginPage() {
  constexpr uint64_t kUsualDigests = 8192;
  // A page of this size needs no reservation, so clients that have stopped reading cannot hold up
  // the others.
  constexpr uint64_t kFewDigests = 256;
  AB_RETURN_IF_ERROR(CheckWanted());
  page_memory_.reset();
  auto memory = context_.budget.Reserve(kUsualDigests * kPageBytesPerDigest);
  position_.most_digests = memory.ok() ? kUsualDigests : kFewDigests;
  if (memory.ok()) page_memory_ = *std::move(memory);
  return OkStatus();
}

Duration PagingSession::EndPage(uint64_t digests) {
  RequestBudget::Shrink(page_memory_, digests * kPageBytesPerDigest);
  return caller_.ChargeOnCredit(digests);
}

Status PagingSession::RowsMismatch(uint64_t version) const {
  return DataLoss("the rows of catalog ", position_.catalog, " do not match the record of version ",
                  version);
}

void ExportSession::Next(std::function<void(const StatusOr<Page>&)> done) {
  context().readers.Post(position().catalog, [self = shared_from_this(), done = std::move(done)] {
    done(self->Read());
  });
}

StatusOr<ExportSession::Page> ExportSession::Read() {
  AB_RETURN_IF_ERROR(BeginPage());
  AB_ASSIGN_OR_RETURN(LivePage live, context().history_reader.ListLive(position(), limits()));
  delivered_ += live.digests.size();
  const bool is_last = delivered_ == live.live_count;
  if (delivered_ > live.live_count || (live.digests.empty() && !is_last))
    return RowsMismatch(position().revision.version);
  if (!is_last) position().after = live.digests.back();
  const Duration pause = EndPage(live.digests.size());
  return Page{std::move(live), position().revision, is_last, pause};
}

void WatchSession::Next(std::function<void(const StatusOr<Page>&)> done) {
  context().readers.Post(position().catalog, [self = shared_from_this(), done = std::move(done)] {
    done(self->Read());
  });
}

Status WatchSession::CheckOpen() const {
  if (context().is_closing && !last_version_)
    return Unavailable("the server is shutting down; resume the watch from the last version");
  return CheckWanted();
}

StatusOr<WatchSession::Page> WatchSession::Read() {
  AB_RETURN_IF_ERROR(CheckOpen());
  AB_RETURN_IF_ERROR(BeginPage());
  const auto catalog = context().registry.Find(position().catalog);
  if (catalog == nullptr) return UnknownCatalog(position().catalog);
  // This is taken before the read. Otherwise a version made in between would be neither read nor
  // announced.
  const Coordinator::NewestHead newest = catalog->ReadNewestHead();

  Page page;
  AB_ASSIGN_OR_RETURN(page.parts, ReadParts(newest));
  std::erase_if(page.parts, [&](const VersionPart& part) {
    return last_version_ && part.revision.version > *last_version_;
  });
  uint64_t digests = 0;
  for (const VersionPart& part : page.parts) {
    AB_RETURN_IF_ERROR(MovePast(part));
    digests += part.added.size() + part.removed.size();
  }
  page.is_cut = cut_.has_value();
  page.is_last = last_version_ && position().revision.version >= *last_version_;
  if (page.parts.empty() && !page.is_last && (cut_ || last_version_))
    return FailedPrecondition("a restore or a failover lost the versions that were to be listed");
  page.pause = EndPage(digests);
  if (page.parts.empty() || (page.parts.back().is_head && !cut_)) page.news = newest.next_change;
  return page;
}

StatusOr<std::vector<VersionPart>> WatchSession::ReadParts(const Coordinator::NewestHead& newest) {
  const auto query = [this] { return context().history_reader.ListChanges(position(), limits()); };
  if (cut_ || last_version_) return query();
  // This watcher had read the newest version before the server announced it.
  if (std::exchange(has_read_, true) && position().revision == newest.revision &&
      !newest.next_change.stop_requested()) {
    return std::vector<VersionPart>();
  }
  return recent_->Read({position().revision, began_, newest.next_change, position().most_digests},
                       query);
}

Status WatchSession::MovePast(const VersionPart& part) {
  const uint64_t next_version = position().revision.version + 1;
  const uint64_t size = part.added.size() + part.removed.size();
  delivered_ += size;
  if (part.revision.version == next_version && cut_ && *cut_ != part.revision)
    return FailedPrecondition("a restore or a failover lost version ", next_version);
  if (part.revision.version != next_version || size == 0 || delivered_ > part.change_count)
    return RowsMismatch(next_version);

  if (delivered_ == part.change_count) {
    position().revision = part.revision;
    position().after.reset();
    cut_.reset();
    delivered_ = 0;
  } else {
    position().after = std::max(part.added.empty() ? Digest{} : part.added.back(),
                                part.removed.empty() ? Digest{} : part.removed.back());
    cut_ = part.revision;
  }
  return OkStatus();
}

}  // namespace artifact_bloom
