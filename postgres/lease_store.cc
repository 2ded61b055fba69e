#include "postgres/lease_store.h"

namespace artifact_bloom {
namespace {

LeaseGrant GrantFromRow(const Row& row) {
  return {row.Id("identity"), row.Milliseconds("expires_in_ms")};
}

}  // namespace

StatusOr<LeaseGrant> PostgresLeaseStore::Open(const NewLease& lease, const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(Transaction::At(Timeouts::kShort, caller),
                "SELECT * FROM artifact_bloom.open_lease($1, $2, $3, $4, $5)",
                {lease.name.catalog, lease.name.id, lease.holder, lease.ttl, lease.longest_life}));
  return GrantFromRow(rows[0]);
}

StatusOr<LeaseGrant> PostgresLeaseStore::Renew(const LeaseName& lease, const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows, pool_.Run(Transaction::At(Timeouts::kShort, caller),
                                                 "SELECT * FROM artifact_bloom.renew_lease($1, $2)",
                                                 {lease.catalog, lease.id}));
  return GrantFromRow(rows[0]);
}

StatusOr<Reservation> PostgresLeaseStore::Reserve(const LeaseName& lease,
                                                  std::span<const Digest> digests,
                                                  const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Run(Transaction::At(Timeouts::kShort, caller),
                                "SELECT * FROM artifact_bloom.reserve_under_lease($1, $2, $3)",
                                {lease.catalog, lease.id, digests}));
  return Reservation{rows[0].Digests("claimed"), rows[0].Number("stamp")};
}

Status PostgresLeaseStore::Close(const LeaseName& lease, const std::optional<Revision>& seen,
                                 const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(Transaction::At(Timeouts::kShort, caller),
                "SELECT artifact_bloom.close_lease($1, $2, $3, $4) AS cause",
                {lease.catalog, lease.id, seen ? Param(seen->version) : std::nullopt,
                 seen ? Param(seen->commit_id) : std::nullopt}));
  return rows[0].IsNull("cause") ? OkStatus() : LeaseLost(rows[0].Bytes("cause"));
}

StatusOr<Revocation> PostgresLeaseStore::Revoke(const std::string& catalog,
                                                const std::optional<RandomId>& id,
                                                const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller},
                "SELECT * FROM artifact_bloom.revoke_leases($1, $2)", {catalog, id}));
  return Revocation{rows[0].Number("revoked"), rows[0].Flag("has_stopped_collector")};
}

StatusOr<OpenLeases> PostgresLeaseStore::List(const std::string& catalog,
                                              const CallLimits& caller) {
  constexpr uint64_t kMostListed = 10'000;
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kSlow, "SELECT * FROM artifact_bloom.list_leases($1, $2)",
                                 {catalog, kMostListed}, {pool_.timeout(), caller}));
  OpenLeases leases;
  for (int i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    leases.oldest.push_back({row.Id("lease_id"), std::string(row.Bytes("holder")),
                             row.Milliseconds("age_ms"), row.Milliseconds("expires_in_ms")});
    leases.count = row.Number("open_count");
  }
  return leases;
}

}  // namespace artifact_bloom
