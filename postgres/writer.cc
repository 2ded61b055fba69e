#include "postgres/writer.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "postgres/heads.h"
#include "postgres/schema/scripts.h"

namespace artifact_bloom {
namespace {

const char* PurposeOf(ImportMode mode) {
  if (mode == ImportMode::kReplace) return "replace";
  return mode == ImportMode::kAdd ? "add" : "remove";
}

// An import runs with the same limits and origin, whether it commits whole or in parts.
Transaction TransactionOf(const ImportPlan& plan, const ImportCommit& commit,
                          const CallLimits& caller) {
  return {.lock_timeout = commit.lock_wait,
          .caller = caller,
          .origin = commit.origin,
          .may_commit = commit.may_commit,
          .locked_catalog = plan.catalog};
}

// NULL unless the import is a replace.
Param BaseVersionOf(const ImportPlan& plan) {
  return plan.mode == ImportMode::kReplace ? Param(plan.base.revision.version) : std::nullopt;
}

// The argument `terms` of write_group.
std::string TermsAsJson(std::span<const Update> updates) {
  auto all = nlohmann::json::array();
  for (const Update& update : updates) {
    nlohmann::json& terms = all.emplace_back(nlohmann::json::object());
    if (update.id) {
      terms["write_id"] = ToHex(update.id->id);
      terms["content"] = update.id->content.Hex();
    }
    if (update.lease) {
      // As Param does it: no stamp or version reaches the largest bigint.
      constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
      terms["lease_id"] = ToHex(update.lease->lease_id);
      terms["stamp"] = std::min(update.lease->stamp, kLargest);
      terms["seen_version"] = std::min(update.lease->seen.version, kLargest);
      terms["seen_commit"] = ToHex(update.lease->seen.commit_id);
    }
  }
  return all.dump();
}

WriteResult ResultFromGroupRow(const Row& row) {
  return {.revision = {row.Number("own_version"), row.Id("own_commit_id")},
          .added = row.Number("added"),
          .removed = row.Number("removed"),
          .was_sent_before = row.Flag("was_sent_before"),
          .put_again = row.Digests("put_again"),
          .claimed = row.Digests("claimed"),
          .stamp = row.Number("stamp")};
}

}  // namespace

StatusOr<CatalogState> PostgresWriter::ReadState(const std::string& catalog) {
  return ReadCatalogState(pool_, catalog);
}

StatusOr<GroupResult> PostgresWriter::Apply(const std::string& catalog, const UpdateGroup& group,
                                            Timeouts timeouts, const CallLimits& caller) {
  Transaction how = Transaction::At(timeouts, caller);
  how.opening = Cat("SELECT artifact_bloom.hold_catalog(", SqlLiteral(catalog), ")");
  how.origin = absl::StrJoin(group.updates, "\n",
                             [](std::string* all, const Update& update) { *all += update.origin; });
  how.may_commit = group.may_commit;
  const bool has_terms = std::ranges::any_of(
      group.updates, [](const Update& update) { return update.id || update.lease; });
  const auto write = [&](Connection& connection, const WaitLimit& wait_limit) {
    const std::vector<Update> updates = group.WantedUpdates();
    std::vector<Digest> digests;
    std::vector<size_t> sizes;
    for (const Update& update : updates) {
      for (const std::span<const Digest> part : {update.add, update.remove}) {
        digests.insert(digests.end(), part.begin(), part.end());
        sizes.push_back(part.size());
      }
    }
    const Param all_digests = std::span<const Digest>(digests);
    const std::string all_sizes = Cat("{", absl::StrJoin(sizes, ","), "}");
    if (has_terms) {
      return connection.Query(
          "SELECT * FROM artifact_bloom.write_group($1, $2, $3, $4, $5)",
          {catalog, all_digests, all_sizes, group.catalog_identity, TermsAsJson(updates)},
          wait_limit);
    }
    return connection.Query("SELECT * FROM artifact_bloom.update_group($1, $2, $3, $4)",
                            {catalog, all_digests, all_sizes, group.catalog_identity}, wait_limit);
  };
  AB_ASSIGN_OR_RETURN(const Rows rows, pool_.Run(how, write));
  GroupResult applied{.heads = {rows[0].ToTotals()}};
  for (int i = 1; i < rows.size(); ++i) {
    const Totals head = rows[i].ToTotals();
    applied.results.push_back(has_terms ? ResultFromGroupRow(rows[i])
                                        : ResultBetween(applied.heads.back(), head));
    applied.heads.push_back(head);
  }
  return applied;
}

Status PostgresWriter::Stage(const ImportPlan& plan, std::span<const Digest> digests,
                             const CallLimits& caller) {
  return pool_
      .Run({.lane = Lane::kShortWrite, .caller = caller},
           "SELECT artifact_bloom.stage_import($1, $2, $3)",
           {plan.id, PurposeOf(plan.mode), digests})
      .status();
}

StatusOr<WriteResult> PostgresWriter::Commit(const ImportPlan& plan, const ImportCommit& commit,
                                             const CallLimits& caller) {
  // Up to this size, one version holds the lock for only a moment.
  constexpr uint64_t kMostAtOnce = 16'384;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(TransactionOf(plan, commit, caller),
                "SELECT * FROM artifact_bloom.commit_import($1, $2, $3, $4, $5, $6, $7, $8, "
                "$9, $10, $11, $12, $13)",
                {plan.catalog, plan.id, commit.staged_count, BaseVersionOf(plan),
                 plan.base.revision.commit_id, plan.base.repeat_count, plan.dry_run, plan.force,
                 plan.most_removed_percent, plan.catalog_identity,
                 commit.id ? Param(commit.id->id) : std::nullopt,
                 commit.id ? Param(commit.id->content) : std::nullopt,
                 plan.in_parts ? Param(kMostAtOnce) : std::nullopt}));
  const Row row = rows[0];
  if (!row.IsNull("part_count")) return CommitParts(plan, commit, caller, row);
  return WriteResult{.revision = row.ToRevision(),
                     .added = row.Number("added"),
                     .removed = row.Number("removed"),
                     .warning = std::string(row.Bytes("warning")),
                     .was_sent_before = row.Flag("was_sent_before"),
                     .left_out = row.Number("left_out")};
}

StatusOr<WriteResult> PostgresWriter::CommitParts(const ImportPlan& plan,
                                                  const ImportCommit& commit,
                                                  const CallLimits& caller, const Row& planned) {
  const uint64_t part_count = planned.Number("part_count");
  uint64_t seen_noop_write = planned.Number("seen_repeat");
  WriteResult total;
  for (uint64_t part = 1; part <= part_count; ++part) {
    const StatusOr<Rows> rows = pool_.Run(
        TransactionOf(plan, commit, caller),
        "SELECT * FROM artifact_bloom.commit_import_part($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, "
        "$11, $12, $13)",
        {plan.catalog, plan.id, part, part_count, BaseVersionOf(plan), plan.base.revision.commit_id,
         planned.Number("since_repeat"), plan.catalog_identity,
         commit.id ? Param(commit.id->id) : std::nullopt,
         commit.id ? Param(commit.id->content) : std::nullopt, seen_noop_write, total.added,
         total.removed});
    if (!rows.ok() && part == 1) return rows.status();
    if (!rows.ok()) {
      // Without the cause, by which callers would conclude that nothing was changed.
      return Status(rows.status().code(),
                    Cat(part - 1, " of ", part_count, " parts were committed, which added ",
                        total.added, " digests and removed ", total.removed,
                        "; the same import with the same write id will finish the job. The next "
                        "part failed: ",
                        rows.status()));
    }
    const Row row = (*rows)[0];
    total = {row.ToRevision(), row.Number("added"), row.Number("removed")};
    seen_noop_write = row.Number("seen_repeat");
  }
  Discard(plan);
  total.left_out = planned.Number("left_out");
  return total;
}

void PostgresWriter::Discard(const ImportPlan& plan) {
  pool_
      .Run({.lane = Lane::kShortWrite,
            .caller = {.deadline = Clock::Real().Now() + pool_.timeout()}},
           "SELECT artifact_bloom.discard_import($1)", {plan.id})
      .status()
      .IgnoreError();
}

}  // namespace artifact_bloom
