#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "src/service/admin/feed_service.h"
#include "src/service/write/import_session.h"
#include "src/util/threads.h"

namespace artifact_bloom {

struct UpdateCommand {
  std::string catalog;
  Subjects add;
  Subjects remove;
  CallLimits limits;
  std::optional<RandomId> write_id;
  std::optional<UnderLease> lease;
  // If set, a catalog with another identity gives FAILED_PRECONDITION.
  std::optional<RandomId> catalog_identity;
  // For an add under a lease: further digests, whose blobs were put after a reply had asked for
  // that.
  Subjects put_again;
};

// Changes the digests of catalogs, for any front end. Once a write has succeeded, this server's
// reads include it (invariant 7). Thread-safe.
//
// No call blocks. Each checks what the caller may do, and calls `done` once, on any thread. An
// empty name means the catalog "default".
class WriteService {
 public:
  template <typename Result>
  using Callback = std::function<void(const StatusOr<Result>&)>;

  WriteService(const ServiceOptions& options, Registry& registry, const FeedService& feeds,
               CatalogWriter& writer, RequestBudget& budget, Threads& threads, const Clock& clock);

  // Makes one version, or none if nothing changes.
  void Update(const Caller& caller, UpdateCommand command, WriteCallback done);
  // Gives the session through which the import's digests are then sent.
  void BeginImport(const Caller& caller, const ImportHeader& header, const CallLimits& limits,
                   const Callback<std::shared_ptr<ImportSession>>& done);
  // The base for a replace whose source is listed after this call.
  void GetBase(const Caller& caller, const std::string& catalog, const Callback<ReplaceBase>& done);

 private:
  using Found = std::shared_ptr<Coordinator>;

  Status Prepare(const Caller& caller, const Coordinator& catalog, UpdateCommand& command) const;
  StatusOr<CatalogHead> ReadWritableHead(const std::string& catalog);
  bool IsAboutToBeFed(const CatalogHead& head) const;

  const ServiceOptions options_;
  Registry& registry_;
  const FeedService& feeds_;
  CatalogWriter& writer_;
  const Clock& clock_;
  WriteQueue updates_;
  KeyedQueue staging_;
  KeyedQueue commits_;
  const ImportContext imports_;
};

}  // namespace artifact_bloom
