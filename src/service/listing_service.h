#pragma once

#include "src/service/existence_service.h"
#include "src/service/listing_sessions.h"

namespace artifact_bloom {

struct WatchQuery {
  std::string catalog;
  uint64_t since_version = 0;
  std::optional<CommitId> since_commit_id;
  bool stop_at_head = false;
  CallLimits limits;
};

// Lists a catalog's digests and its changes. That takes the role `write`, since a reader may only
// ask about what it can name. Thread-safe; no call blocks, and `done` may run on any thread.
class ListingService {
 public:
  template <typename Session>
  using Callback = std::function<void(const StatusOr<std::shared_ptr<Session>>&)>;

  ListingService(ExistenceService& existence, const Registry& registry, Lister& lister,
                 const Clock& clock)
      : existence_(existence), context_{lister, registry, clock, readers_, budget_, is_closing_} {}
  // Requires that every session has ended.
  ~ListingService() { readers_.Join(); }

  // At the version that a read with this query is answered at. It has no subjects.
  void BeginExport(const Caller& caller, ExistsQuery query, const Callback<ExportSession>& done);
  void BeginWatch(const Caller& caller, WatchQuery query, const Callback<WatchSession>& done);

  // Ends the watches that would go on for ever.
  void Close() { is_closing_ = true; }

 private:
  void ResumeWatch(const Caller& caller, const WatchQuery& query,
                   std::optional<uint64_t> last_version, const Callback<WatchSession>& done);

  ExistenceService& existence_;
  ThreadPool readers_{3};
  // Apart from that of the requests, which slow clients must not use up.
  RequestBudget budget_{32 << 20};
  std::atomic<bool> is_closing_ = false;
  const ListingContext context_;
};

}  // namespace artifact_bloom
