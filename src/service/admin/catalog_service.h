#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/attach/attachment_keeper.h"
#include "src/service/admin/database_monitor.h"
#include "src/service/admin/feed_service.h"
#include "src/service/admin/housekeeper.h"
#include "src/util/threads.h"

namespace artifact_bloom {

// All that this server knows about one catalog.
struct CatalogReport {
  bool has_abandoned_feed() const { return !feed && feed_summary && feed_summary->is_abandoned; }
  // What an operator should look into, or empty.
  std::string Problem() const;

  ServingReport serving;
  std::shared_ptr<const CatalogCounters> counters;
  // Unset unless the catalog is attached.
  std::optional<AttachmentReport> attachment;
  // Unset unless a transaction has held the catalog's lock for a second or more.
  std::optional<LongLock> lock;
  // Unset unless this server feeds the catalog.
  std::optional<FeedReport> feed;
  CollectionCounts collection;
  // Unset unless some server feeds the catalog, or once did.
  std::optional<FeedSummary> feed_summary;
};

struct ServerReport {
  bool is_database_up = false;
  std::vector<CatalogReport> catalogs;
  // Zero if the caller may not read every catalog, or if it is not known yet.
  uint64_t database_size_bytes = 0;
};

struct CreateCommand {
  std::string catalog;
  CatalogSettings settings;
  CallLimits limits;
};

// The result of Create.
struct Creation {
  // False if it existed already.
  bool is_new = false;
  CatalogReport report;
};

struct DropCommand {
  std::string catalog;
  bool force = false;
  CallLimits limits;
};

// Creates and drops catalogs, and reports on them, for any front end. Thread-safe.
//
// No call blocks. Each checks what the caller may do, and calls `done` once, on any thread. An
// empty name means the catalog "default".
class CatalogService {
 public:
  template <typename Result>
  using Callback = std::function<void(const StatusOr<Result>&)>;

  CatalogService(const ServiceOptions& options, Registry& registry,
                 const AttachmentKeeper& attachments, const FeedService& feeds, CatalogAdmin& admin,
                 Threads& threads, const Clock& clock);

  // Create, Drop and EndFeed take no empty name. Drop gives the number of digests that the catalog
  // held.
  void Create(const Caller& caller, const CreateCommand& command, const Callback<Creation>& done);
  void Drop(const Caller& caller, const DropCommand& command, const Callback<uint64_t>& done);
  // Makes a fed catalog an ordinary one, once no server has its feed. Gives false if it had none.
  void EndFeed(const Caller& caller, const std::string& catalog, const CallLimits& limits,
               const Callback<bool>& done);

  // Scans the catalog, and ends when the new filter is in use.
  void Rebuild(const Caller& caller, const std::string& catalog,
               const Callback<CatalogReport>& done);

  // Here an empty name is every catalog that the caller may read.
  void GetStatus(const Caller& caller, const std::string& catalog,
                 const Callback<ServerReport>& done);
  ServerReport ReportAll(const Caller& caller) const;

 private:
  using Found = std::shared_ptr<Coordinator>;

  Status CheckMayManage(const Caller& caller, const std::string& catalog) const;
  uint64_t DatabaseSizeFor(const Caller& caller) const;
  CatalogReport ReportOf(const Found& catalog) const;

  const ServiceOptions options_;
  Registry& registry_;
  const AttachmentKeeper& attachments_;
  const FeedService& feeds_;
  CatalogAdmin& admin_;
  Housekeeper housekeeper_;
  KeyedQueue commits_;
  // Last, since its callbacks read the others.
  DatabaseMonitor monitor_;
};

}  // namespace artifact_bloom
