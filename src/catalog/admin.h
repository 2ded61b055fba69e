#pragma once

#include <stop_token>
#include <string>
#include <vector>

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

  // Forgets the versions of all catalogs that were superseded more than `retention` ago. Does
  // nothing if the database does not let this server.
  virtual Status Prune(Duration retention, const std::stop_token& stop) = 0;

  virtual StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
