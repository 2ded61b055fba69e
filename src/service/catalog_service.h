#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/attach/attachment_keeper.h"
#include "src/service/database_monitor.h"
#include "src/service/feed_service.h"
#include "src/service/housekeeper.h"
#include "src/service/import_session.h"
#include "src/service/write_threads.h"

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

struct UpdateCommand {
  std::string catalog;
  Subjects add;
  Subjects remove;
  CallLimits limits;
  std::optional<RandomId> write_id;
  std::optional<UnderLease> lease;
  // If set, a catalog with another identity gives FAILED_PRECONDITION.
  std::optional<RandomId> catalog_identity;
};

struct CreateCommand {
  std::string catalog;
  // Unset: kNone for a new catalog, and any for one that exists.
  std::optional<KeyNormalization> normalization;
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

// Creates, changes and drops catalogs, and reports on them, for any front end. Once a write has
// succeeded, this server's reads include it (invariant 7). Thread-safe.
//
// No call blocks. Each checks what the caller may do, and calls `done` once, on any thread. An
// empty name means the catalog "default".
class CatalogService {
 public:
  template <typename Result>
  using Callback = std::function<void(const StatusOr<Result>&)>;

  CatalogService(const ServiceOptions& options, Registry& registry,
                 const AttachmentKeeper& attachments, const FeedService& feeds,
                 CatalogWriter& writer, CatalogAdmin& admin, RequestBudget& budget,
                 WriteThreads& threads, const Clock& clock);
  // Requires that every call has ended, or its caller has gone.
  ~CatalogService();

  // Create, Drop and EndFeed take no empty name. Drop gives the number of digests that the catalog
  // held.
  void Create(const Caller& caller, const CreateCommand& command, const Callback<Creation>& done);
  void Drop(const Caller& caller, const DropCommand& command, const Callback<uint64_t>& done);
  // Makes a fed catalog an ordinary one, once no server has its feed. Gives false if it had none.
  void EndFeed(const Caller& caller, const std::string& catalog, const CallLimits& limits,
               const Callback<bool>& done);

  // Makes one version, or none if nothing changes.
  void Update(const Caller& caller, UpdateCommand command, WriteCallback done);
  // Gives the session through which the import's digests are then sent.
  void BeginImport(const Caller& caller, const ImportHeader& header, const CallLimits& limits,
                   const Callback<std::shared_ptr<ImportSession>>& done);
  // The base for a replace whose source is listed after this call.
  void GetBase(const Caller& caller, const std::string& catalog, const Callback<ReplaceBase>& done);
  // Scans the catalog, and ends when the new filter is in use.
  void Rebuild(const Caller& caller, const std::string& catalog,
               const Callback<CatalogReport>& done);

  // Here an empty name is every catalog that the caller may read.
  void GetStatus(const Caller& caller, const std::string& catalog,
                 const Callback<ServerReport>& done);
  ServerReport ReportAll(const Caller& caller) const;

 private:
  using Found = std::shared_ptr<Coordinator>;

  // Calls `then` with the catalog if the caller has `role` on it, and otherwise `fail`.
  template <typename Fail, typename Then>
  void WithCatalog(const Caller& caller, const std::string& name, Role role, Fail fail, Then then);
  Status CheckMayManage(const Caller& caller, const std::string& catalog) const;
  Status Prepare(const Caller& caller, const Coordinator& catalog, UpdateCommand& command) const;
  StatusOr<CatalogHead> ReadWritableHead(const std::string& catalog);
  bool IsAboutToBeFed(const CatalogHead& head) const;
  uint64_t DatabaseSizeFor(const Caller& caller) const;
  CatalogReport ReportOf(const Found& catalog) const;

  const ServiceOptions options_;
  Registry& registry_;
  const AttachmentKeeper& attachments_;
  const FeedService& feeds_;
  CatalogWriter& writer_;
  CatalogAdmin& admin_;
  const Clock& clock_;
  Housekeeper housekeeper_;
  WriteQueue updates_;
  ThreadPool staging_{2};
  KeyedQueue commits_;
  const ImportContext imports_;
  // Last, since its callbacks read the others.
  DatabaseMonitor monitor_;
};

}  // namespace artifact_bloom
