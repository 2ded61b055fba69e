#include "postgres/collection_store.h"

namespace artifact_bloom {
namespace {

// Calls the SQL function for each kind of call.
struct CollectionCallRunner {
  StatusOr<Rows> operator()(const collection::Begin& begin) const {
    return pool.Run(Quick(),
                    "SELECT * FROM artifact_bloom.begin_collection($1, $2, $3, $4, $5, $6, $7, $8, "
                    "$9, $10, $11, $12, $13, $14, $15, $16, $17)",
                    {call.catalog, call.run_id, begin.holder, begin.fence, begin.lists_store,
                     begin.is_dry_run, begin.force, begin.may_adopt, begin.takes_over,
                     begin.most_percent, begin.batch_size, begin.ttl, begin.grace,
                     begin.longest_wait, begin.longest_life, begin.other_renewals, begin.watched});
  }
  StatusOr<Rows> operator()(const collection::Renew& /*renew*/) const {
    return pool.Run(Quick(), "SELECT * FROM artifact_bloom.renew_collection($1, $2)",
                    {call.catalog, call.run_id});
  }
  StatusOr<Rows> operator()(const collection::SendListing& part) const {
    return pool.Run(slow, "SELECT * FROM artifact_bloom.stage_listing($1, $2, $3, $4, $5, $6, $7)",
                    {call.catalog, call.run_id, part.step, part.listing, part.part,
                     call.digests.digests(), part.counts_known});
  }
  StatusOr<Rows> operator()(const collection::Continue& done) const {
    return pool.Run(slow,
                    "SELECT * FROM artifact_bloom.continue_collection($1, $2, $3, $4, $5, $6, $7, "
                    "decode($8, 'hex'), $9)",
                    {call.catalog, call.run_id, done.step, done.seen.version, done.seen.commit_id,
                     done.listed_count, call.digests.digests(),
                     done.marker ? Param(ToHex(AsBytes(*done.marker))) : std::nullopt, done.stops});
  }
  StatusOr<Rows> operator()(const collection::End& end) const {
    return pool.Run(Quick(), "SELECT * FROM artifact_bloom.end_collection($1, $2, $3)",
                    {call.catalog, call.run_id, end.deletes_have_ended});
  }

  // On a connection that slow work cannot take, so that a run is renewed in time. It may wait for a
  // batch of its own run.
  Transaction Quick() const {
    return {.lane = Lane::kShortWrite, .lock_timeout = 1s, .caller = slow.caller};
  }

  Pool& pool;
  const CollectionCall& call;
  const Transaction slow;
};

}  // namespace

StatusOr<RunReport> PostgresCollectionStore::Take(const CollectionCall& call, Duration lock_wait,
                                                  const CallLimits& caller) {
  const CollectionCallRunner runner{
      pool_, call, {.lock_timeout = lock_wait, .caller = caller, .locked_catalog = call.catalog}};
  AB_ASSIGN_OR_RETURN(const Rows rows, std::visit(runner, call.action));
  const Row row = rows[0];
  return RunReport{.head = row.ToRevision(),
                   .step = row.Number("step"),
                   .task = std::string(row.Bytes("task")),
                   .digests = row.Digests("digests"),
                   .marker = std::string(row.Bytes("marker")),
                   .wait = row.Milliseconds("wait_ms"),
                   .other_renewals = row.Number("other_renewals"),
                   .has_unknown_predecessor = row.Flag("has_unknown_predecessor"),
                   .known_count = row.Number("known_count"),
                   .refusal = std::string(row.Bytes("refusal")),
                   .warning = std::string(row.Bytes("warning")),
                   .batch = row.Number("batch"),
                   .batch_count = row.Number("batch_count"),
                   .retired = row.Number("retired"),
                   .revived = row.Number("revived"),
                   .deleted = row.Number("deleted"),
                   .missing = row.Number("missing"),
                   .lost = row.Number("lost"),
                   .failed = row.Number("failed"),
                   .old_claims = row.Number("old_claims"),
                   .held_claims = row.Number("held_claims"),
                   .uncatalogued = row.Number("uncatalogued"),
                   .unknown_references = row.Number("unknown_references"),
                   .awaited_leases = row.Number("awaited_leases"),
                   .waiting = row.Number("waiting")};
}

}  // namespace artifact_bloom
