#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "src/digest/key.h"
#include "src/util/time.h"

namespace artifact_bloom {

// A transaction that has a catalog's lock.
struct LockHolder {
  std::string catalog;
  // The same for as long as it is the same transaction.
  std::string transaction;
  // For a person: the process, its role and its application.
  std::string description;
};

// Upkeep of the database as a whole. Thread-safe; every call blocks.
class CatalogAdmin {
 public:
  virtual ~CatalogAdmin() = default;

  // Returns false if it exists. FAILED_PRECONDITION if it then has another normalization.
  virtual StatusOr<bool> Create(const std::string& catalog,
                                std::optional<KeyNormalization> normalization,
                                const CallLimits& caller) = 0;

  // Returns how many digests it held. FAILED_PRECONDITION if it is attached, or without `force`
  // holds any.
  virtual StatusOr<uint64_t> Drop(const std::string& catalog, bool force, Duration lock_wait,
                                  const CallLimits& caller) = 0;

  // Forgets the versions of all catalogs that were superseded more than `retention` ago, and frees
  // the rows of dropped ones. Does nothing if the database does not let this server.
  virtual Status Prune(Duration retention, const std::stop_token& stop) = 0;

  virtual StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
