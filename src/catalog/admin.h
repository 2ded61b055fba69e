#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "src/digest/key.h"
#include "src/util/time.h"

namespace artifact_bloom {

// What is chosen when a catalog is created, and cannot change. Whatever is unset is the default for
// a new catalog, and may be anything in one that exists.
struct CatalogSettings {
  std::optional<KeyNormalization> normalization;
  std::optional<Algorithm> algorithm;
};

// A transaction that has a catalog's lock.
struct LockHolder {
  std::string catalog;
  // The same for as long as it is the same transaction.
  std::string transaction;
  // For a person: the process, its role and its application.
  std::string description;
};

// A catalog's leases and garbage.
struct CollectionCounts {
  uint64_t open_leases = 0;
  Duration oldest_lease_age{};
  uint64_t retired = 0;
  uint64_t claimed = 0;
  uint64_t lost = 0;
  uint64_t deleted_total = 0;
  // Zero if no run has succeeded yet.
  double succeeded_at_unix_s = 0;
  // Why the last run was refused, or empty.
  std::string refusal;
  // For how much longer the claims of a run that fell silent are kept.
  Duration claims_held_for{};
  // Whose run is going on. Unset if none is, and the rest is then empty too.
  std::optional<std::string> collector;
  // As CollectionStatus in catalog.proto lists them.
  std::string phase;
  Duration run_age{};
  // How long ago the collector was given its present task, such as a listing or a batch to delete.
  Duration task_age{};
};

// What any server can tell about a fed catalog, whether or not it has the feed itself.
struct FeedSummary {
  // Zero if no sync has committed yet.
  double synced_at_unix_s = 0;
  // Why the last sync failed, or empty.
  std::string problem;
  // Whether no server has the feed any longer.
  bool is_abandoned = false;
};

// Creates, drops and prunes catalogs, and reads what `status` shows about the database.
// Thread-safe; every call blocks.
class CatalogAdmin {
 public:
  virtual ~CatalogAdmin() = default;

  // Returns false if the catalog exists already, or FAILED_PRECONDITION if that one has other
  // settings.
  virtual StatusOr<bool> Create(const std::string& catalog, const CatalogSettings& settings,
                                const CallLimits& caller) = 0;

  // Returns how many digests it held. FAILED_PRECONDITION if it is attached, or without `force`
  // holds any.
  virtual StatusOr<uint64_t> Drop(const std::string& catalog, bool force, Duration lock_wait,
                                  const CallLimits& caller, const std::string& origin) = 0;

  // Makes a fed catalog an ordinary one. Returns false if it had no feed, and UNAVAILABLE while a
  // server still has the feed.
  virtual StatusOr<bool> EndFeed(const std::string& catalog, const CallLimits& caller) = 0;

  // Returns the retention that all servers of the database share. It first makes that `wanted`, if
  // this is set and the database lets this server.
  virtual StatusOr<Duration> AgreeOnRetention(std::optional<Duration> wanted,
                                              const std::stop_token& stop) = 0;
  // Forgets the versions of all catalogs that were superseded more than `retention` ago, and frees
  // the rows of dropped ones. Does nothing if the database does not let this server.
  virtual Status Prune(Duration retention, const std::stop_token& stop) = 0;

  virtual StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) = 0;
  // By name. It leaves out the catalogs that have nothing to count.
  virtual StatusOr<std::map<std::string, CollectionCounts>> ReadCollectionCounts(
      const CallLimits& caller) = 0;
  // By name, for every fed catalog.
  virtual StatusOr<std::map<std::string, FeedSummary>> ReadFeedSummaries(
      const CallLimits& caller) = 0;
  // The disk space of all catalogs together. It fails rather than wait for a locked table.
  virtual StatusOr<uint64_t> ReadSizeBytes(const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
