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

// The argument `leases` of write_group.
Param LeasesOf(std::span<const Update> updates) {
  if (std::ranges::none_of(updates, [](const Update& update) { return update.lease.has_value(); }))
    return std::nullopt;
  auto all = nlohmann::json::array();
  for (const Update& update : updates) {
    nlohmann::json& lease = all.emplace_back();
    if (!update.lease) continue;
    // As Param does it: no stamp or version reaches the largest bigint.
    constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
    lease["lease_id"] = ToHex(update.lease->lease_id);
    lease["stamp"] = std::min(update.lease->stamp, kLargest);
    lease["put_again_count"] = update.lease->put_again_count;
    if (const std::optional<Revision>& seen = update.lease->seen) {
      lease["seen_version"] = std::min(seen->version, kLargest);
      lease["seen_commit"] = ToHex(seen->commit_id);
    }
  }
  return all.dump();
}

StatusOr<Rows> WriteGroup(Connection& connection, const WaitLimit& wait_limit,
                          const std::string& catalog, const UpdateGroup& group,
                          const std::optional<LastWrite>& expected) {
  const std::vector<Update> updates = group.WantedUpdates();
  std::vector<Digest> digests;
  std::vector<size_t> sizes;
  std::vector<std::string_view> origins;
  std::vector<std::string_view> ids;
  std::vector<std::string_view> contents;
  for (const Update& update : updates) {
    for (const std::span<const Digest> part : {update.add, update.remove}) {
      digests.insert(digests.end(), part.begin(), part.end());
      sizes.push_back(part.size());
    }
    origins.push_back(update.origin);
    const auto& id = update.id;
    ids.push_back(id ? AsText(id->id) : "");
    contents.push_back(id ? AsText(id->content.bytes) : "");
  }
  return connection.Query(
      "SELECT * FROM artifact_bloom.write_group($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
      {catalog, std::span<const Digest>(digests), Cat("{", absl::StrJoin(sizes, ","), "}"),
       Param::TextArray(origins), Param::ByteArray(ids), Param::ByteArray(contents),
       LeasesOf(updates), group.catalog_identity, kSchemaVersion,
       expected ? Param(expected->revision.commit_id) : std::nullopt,
       expected ? Param(expected->no_op_count) : std::nullopt},
      wait_limit);
}

WriteResult ResultFromGroupRow(const Row& row) {
  return {.revision = {row.Number("own_version"), row.Id("own_commit_id")},
          .added = row.Number("added"),
          .removed = row.Number("removed"),
          .was_sent_before = row.Flag("was_sent_before"),
          .put_again = row.Digests("put_again"),
          .claimed = row.Digests("claimed"),
          .stamp = row.Number("stamp"),
          .added_digests = row.Digests("added_digests"),
          .removed_digests = row.Digests("removed_digests")};
}

GroupResult GroupResultOf(const Rows& rows) {
  const Row last = rows[rows.size() - 1];
  GroupResult applied{rows[0].ToRevision(), last.ToTotals(), last.Number("no_op_count")};
  for (int i = 1; i < rows.size(); ++i) applied.results.push_back(ResultFromGroupRow(rows[i]));
  return applied;
}

}  // namespace

StatusOr<CatalogState> PostgresWriter::ReadState(const std::string& catalog) {
  return ReadCatalogState(pool_, catalog);
}

StatusOr<GroupResult> PostgresWriter::Apply(const std::string& catalog, const UpdateGroup& group,
                                            Timeouts timeouts, const CallLimits& caller) {
  if (group.last_write && timeouts == Timeouts::kShort) {
    const auto write = [&](Connection& connection, const WaitLimit& wait_limit) -> StatusOr<Rows> {
      if (group.may_commit) AB_RETURN_IF_ERROR(group.may_commit());
      return WriteGroup(connection, wait_limit, catalog, group, group.last_write);
    };
    AB_ASSIGN_OR_RETURN(const std::optional<Rows> rows, pool_.TryAtOnce(caller, write));
    if (rows && rows->size() > 0) return GroupResultOf(*rows);
  }
  Transaction how = Transaction::At(timeouts, caller);
  how.opening = Cat("SELECT artifact_bloom.hold_catalog(", SqlLiteral(catalog), ")");
  how.may_commit = group.may_commit;
  const auto write = [&](Connection& connection, const WaitLimit& wait_limit) {
    return WriteGroup(connection, wait_limit, catalog, group, std::nullopt);
  };
  AB_ASSIGN_OR_RETURN(const Rows rows, pool_.Run(how, write));
  return GroupResultOf(rows);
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
                 plan.base.revision.commit_id, plan.base.no_op_count, plan.dry_run, plan.force,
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
  uint64_t seen_no_op = planned.Number("seen_no_op");
  WriteResult total;
  for (uint64_t part = 1; part <= part_count; ++part) {
    const StatusOr<Rows> rows = pool_.Run(
        TransactionOf(plan, commit, caller),
        "SELECT * FROM artifact_bloom.commit_import_part($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, "
        "$11, $12, $13)",
        {plan.catalog, plan.id, part, part_count, BaseVersionOf(plan), plan.base.revision.commit_id,
         planned.Number("since_no_op"), plan.catalog_identity,
         commit.id ? Param(commit.id->id) : std::nullopt,
         commit.id ? Param(commit.id->content) : std::nullopt, seen_no_op, total.added,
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
    seen_no_op = row.Number("seen_no_op");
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
