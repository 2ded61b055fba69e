#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/lease_store.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/leases.sql.
class PostgresLeaseStore final : public LeaseStore {
 public:
  explicit PostgresLeaseStore(Pool& primary) : pool_(primary) {}

  StatusOr<LeaseGrant> Open(const NewLease& lease, const CallLimits& caller) override;
  StatusOr<LeaseGrant> Renew(const LeaseName& lease, const CallLimits& caller) override;
  StatusOr<Reservation> Reserve(const LeaseName& lease, std::span<const Digest> digests,
                                const CallLimits& caller) override;
  Status Close(const LeaseName& lease, const std::optional<Revision>& seen,
               const CallLimits& caller) override;
  StatusOr<Revocation> Revoke(const std::string& catalog, const std::optional<RandomId>& id,
                              const CallLimits& caller) override;
  StatusOr<OpenLeases> List(const std::string& catalog, const CallLimits& caller) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
