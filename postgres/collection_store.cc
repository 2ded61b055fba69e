#include "postgres/collection_store.h"

namespace artifact_bloom {
namespace {

const char* NameOf(collection::SendListing::Kind kind) {
  using enum collection::SendListing::Kind;
  if (kind == kStored) return "stored";
  return kind == kReferenced ? "referenced" : "referenced again";
}

// The statement for each kind of step.
struct StepRunner {
  StatusOr<Rows> operator()(const collection::Begin& begin) const {
    return pool.Run(Quick(),
                    "SELECT * FROM artifact_bloom.begin_collection($1, $2, $3, $4, $5, $6)",
                    {step.catalog, step.run_id, begin.holder, begin.ttl, begin.batch_size,
                     begin.other_renewals});
  }
  StatusOr<Rows> operator()(const collection::Renew& /*renew*/) const {
    return pool.Run(Quick(), "SELECT * FROM artifact_bloom.renew_collection($1, $2)",
                    {step.catalog, step.run_id});
  }
  StatusOr<Rows> operator()(const collection::SendListing& listing) const {
    return pool.Run(slow, "SELECT * FROM artifact_bloom.stage_listing($1, $2, $3, $4, $5)",
                    {step.catalog, step.run_id, NameOf(listing.kind), listing.part,
                     std::span(listing.digests)});
  }
  StatusOr<Rows> operator()(const collection::Plan& plan) const {
    return pool.Run(
        slow, "SELECT * FROM artifact_bloom.plan_collection($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        {step.catalog, step.run_id, step.seen.version, step.seen.commit_id, plan.referenced_count,
         plan.stored_count, plan.cleared_retirement, plan.force, plan.dry_run});
  }
  StatusOr<Rows> operator()(const collection::RunBatch& run) const {
    return pool.Run(slow, "SELECT * FROM artifact_bloom.run_batch($1, $2, $3, $4, $5)",
                    {step.catalog, step.run_id, step.seen.version, step.seen.commit_id, run.batch});
  }
  StatusOr<Rows> operator()(const collection::FinishBatch& finish) const {
    return pool.Run(slow, "SELECT * FROM artifact_bloom.finish_batch($1, $2, $3, $4, $5, $6)",
                    {step.catalog, step.run_id, step.seen.version, step.seen.commit_id,
                     finish.batch, std::span(finish.deleted)});
  }
  StatusOr<Rows> operator()(const collection::CheckLeases& /*check*/) const {
    return pool.Run(slow, "SELECT * FROM artifact_bloom.check_leases($1, $2, $3, $4)",
                    {step.catalog, step.run_id, step.seen.version, step.seen.commit_id});
  }
  StatusOr<Rows> operator()(const collection::End& /*end*/) const {
    return pool.Run(Quick(), "SELECT * FROM artifact_bloom.end_collection($1, $2)",
                    {step.catalog, step.run_id});
  }

  // On a connection that slow work cannot take, so that a run is renewed in time. It may wait for a
  // batch of its own run.
  Transaction Quick() const {
    return {.lane = Lane::kShortWrite, .lock_timeout = 1s, .caller = slow.caller};
  }

  Pool& pool;
  const CollectionStep& step;
  const Transaction slow;
};

}  // namespace

StatusOr<RunReport> PostgresCollectionStore::Take(const CollectionStep& step, Duration lock_wait,
                                                  const CallLimits& caller) {
  const StepRunner runner{pool_, step, {.lock_timeout = lock_wait, .caller = caller}};
  AB_ASSIGN_OR_RETURN(const Rows rows, std::visit(runner, step.action));
  const Row row = rows[0];
  return RunReport{.head = row.ToRevision(),
                   .batch_count = row.Number("batch_count"),
                   .garbage_count = row.Number("garbage_count"),
                   .old_claim_count = row.Number("old_claim_count"),
                   .retired = row.Number("retired"),
                   .revived = row.Number("revived"),
                   .deleted = row.Number("deleted"),
                   .cleared_retirement = row.Number("cleared_retirement"),
                   .awaited_leases = row.Number("awaited_leases"),
                   .wait = row.Milliseconds("wait_ms"),
                   .other_renewals = row.Number("other_renewals"),
                   .warning = std::string(row.Bytes("warning")),
                   .to_delete = row.Digests("digests")};
}

}  // namespace artifact_bloom
