#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/algorithm.h"

namespace artifact_bloom {

// Names one lease. Its holder chooses the id at random.
struct LeaseName {
  std::string catalog;
  RandomId id{};
};

struct NewLease {
  LeaseName name;
  // For a person: whose lease it is.
  std::string holder;
  // How long it lasts without a renewal, and how long with any number of them.
  Duration ttl{};
  Duration longest_life{};
};

// What opening or renewing a lease returns.
struct LeaseGrant {
  RandomId catalog_identity{};
  Duration expires_in{};
};

struct Reservation {
  // Those of the digests that a collector is deleting, and that are therefore not reserved.
  std::vector<Digest> claimed;
  // The number of the catalog's last finished deletion. An add with it shows that its blobs were
  // put after this.
  uint64_t stamp = 0;
  // The catalog's. LeaseService sets it.
  Algorithm algorithm;
};

struct Revocation {
  // How many leases were open until now.
  uint64_t leases = 0;
  bool has_stopped_collector = false;
};

struct OpenLeases {
  struct Entry {
    RandomId id{};
    std::string holder;
    Duration age{};
    Duration expires_in{};
  };

  // The oldest first. A long list is cut, and `count` is then higher than its length.
  std::vector<Entry> oldest;
  uint64_t count = 0;
};

// The leases of all catalogs, which keep collectors from deleting what an uploader was told is
// present. Thread-safe; every call blocks, commits durably, and is safe to repeat. A lease that has
// expired, was revoked or is unknown gives Cause::kLeaseLost.
class LeaseStore {
 public:
  virtual ~LeaseStore() = default;

  // Returns once the lease is committed. Its version must be read after that.
  virtual StatusOr<LeaseGrant> Open(const NewLease& lease, const CallLimits& caller) = 0;
  virtual StatusOr<LeaseGrant> Renew(const LeaseName& lease, const CallLimits& caller) = 0;
  // Keeps collectors from beginning to delete these blobs until the lease ends. It adds no digest.
  virtual StatusOr<Reservation> Reserve(const LeaseName& lease, std::span<const Digest> digests,
                                        const CallLimits& caller) = 0;
  // Ends the lease. Succeeds only if it held until now, every digest that one of its adds left out
  // has been added since, and the catalog still has `seen`.
  virtual Status Close(const LeaseName& lease, const std::optional<Revision>& seen,
                       const CallLimits& caller) = 0;

  // Without an id, revokes every lease of the catalog and its collector's run.
  virtual StatusOr<Revocation> Revoke(const std::string& catalog, const std::optional<RandomId>& id,
                                      const CallLimits& caller) = 0;
  virtual StatusOr<OpenLeases> List(const std::string& catalog, const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
