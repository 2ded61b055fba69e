#include "tests/support/fake_database.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

Status LostHistory() { return Because(Cause::kLostHistory, Aborted("lost")); }
Status Remade() { return Because(Cause::kRemade, Unavailable("made anew")); }
Status Locked() {
  std::this_thread::sleep_for(1ms);
  return Because(Cause::kLocked, Unavailable("locked"));
}

void AwaitRelease(const std::atomic<bool>& waits, const std::stop_token& stop) {
  Eventually([&] { return !waits || stop.stop_requested(); });
}

std::set<Digest> DigestsOfRows(const std::map<Digest, int>& rows) {
  std::set<Digest> digests;
  for (const auto& [digest, count] : rows) {
    if (count > 0) digests.insert(digest);
  }
  return digests;
}

std::vector<Digest> PageOf(const std::set<Digest>& all, const PageRequest& request) {
  std::vector<Digest> page(request.after ? all.upper_bound(*request.after) : all.begin(),
                           all.end());
  page.resize(std::min(page.size(), request.most_digests));
  return page;
}

std::set<Digest> Without(std::set<Digest> some, const std::set<Digest>& others) {
  std::erase_if(some, [&](const Digest& digest) { return others.contains(digest); });
  return some;
}

}  // namespace

bool FakeDatabase::Catalog::Has(const Revision& revision) const {
  return revision.version >= oldest && revision.version < history.size() &&
         history[revision.version].totals.revision == revision;
}

void FakeDatabase::Create(const std::string& name) {
  const std::lock_guard lock(mutex_);
  catalogs_[name] = {.identity = NewRandomId(), .history = {{{{0, NewRandomId()}}, clock_.Now()}}};
}

Revision FakeDatabase::Write(std::span<const Digest> add, std::span<const Digest> remove,
                             const std::string& name) {
  const std::lock_guard lock(mutex_);
  return Change(catalogs_.at(name), {add.begin(), add.end()}, {remove.begin(), remove.end()})
      .revision;
}

void FakeDatabase::RestoreTo(uint64_t version) {
  const std::lock_guard lock(mutex_);
  catalogs_.at("default").history.resize(version + 1);
}

bool FakeDatabase::IsLive(const Digest& digest, uint64_t version) {
  const std::lock_guard lock(mutex_);
  return catalogs_.at("default").history.at(version).live.contains(digest);
}

void FakeDatabase::SetLocked(const std::string& name, bool is_locked) {
  const std::lock_guard lock(mutex_);
  catalogs_.at(name).is_locked = is_locked;
}

void FakeDatabase::Attach(const std::string& name) {
  const std::lock_guard lock(mutex_);
  catalogs_.at(name).table = {.attachment = {.table = name, .can_maintain = true}};
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a test that forgot to attach may throw.
void FakeDatabase::ChangeRows(const std::string& name, const Digest& digest, int count,
                              bool fires_trigger) {
  const std::lock_guard lock(mutex_);
  Table& table = catalogs_.at(name).table.value();
  table.rows[digest] += count;
  if (fires_trigger) table.journal.emplace_back(digest, count);
}

void FakeDatabase::FlushAndInsert(const std::string& name, const Digest& digest) {
  const std::lock_guard lock(mutex_);
  Table& table = catalogs_.at(name).table.value();
  FlushTable(catalogs_.at(name), table);
  ++table.rows[digest];
  table.journal.emplace_back(digest, 1);
}

void FakeDatabase::Truncate(const std::string& name) {
  const std::lock_guard lock(mutex_);
  Table& table = catalogs_.at(name).table.value();
  table.rows.clear();
  table.attachment.state = AttachmentState::kDirty;
  table.attachment.dirty_reason = "the table was truncated";
}

StatusOr<uint64_t> FakeDatabase::Flush(const std::string& name, Timeouts /*timeouts*/,
                                       const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  AB_ASSIGN_OR_RETURN(Catalog * catalog, Find(name));
  const bool is_locked = catalog->is_locked;
  if (Table& table = catalog->table.value();
      !is_locked && table.attachment.state == AttachmentState::kReady && !table.journal.empty()) {
    FlushTable(*catalog, table);
  }
  const uint64_t version = catalog->head().totals.revision.version;
  lock.unlock();
  if (is_locked) return Locked();
  ++flushes;
  AwaitRelease(flushes_wait, stop);
  return version;
}

Status FakeDatabase::Repair(const std::string& name, const std::stop_token& /*stop*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(Catalog * catalog, Find(name));
  if (catalog->is_locked) return Locked();
  Table& table = catalog->table.value();
  table.known = table.rows;
  table.journal.clear();
  table.attachment.state = AttachmentState::kReady;
  table.attachment.dirty_reason.clear();
  FlushTable(*catalog, table);
  return OkStatus();
}

StatusOr<AuditResult> FakeDatabase::Audit(const std::string& name,
                                          const std::stop_token& /*stop*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(Catalog * catalog, Find(name));
  Table& table = catalog->table.value();
  AuditResult result;
  if (table.attachment.state != AttachmentState::kReady) return result;
  RowCounts differences = table.known;
  for (const auto& [digest, count] : table.journal) differences[digest] += count;
  for (const auto& [digest, count] : table.rows) {
    differences[digest] -= count;
    result.sampled_rows += count;
  }
  result.mismatches =
      std::ranges::count_if(differences, [](const auto& entry) { return entry.second != 0; });
  if (result.mismatches > 0) {
    table.attachment.state = AttachmentState::kDirty;
    table.attachment.dirty_reason = "an audit found differences";
  }
  return result;
}
// NOLINTEND(bugprone-unchecked-optional-access)

StatusOr<Answers> FakeDatabase::Lookup(const LookupPin& pin, std::span<const Digest> digests,
                                       const CallLimits& limits) {
  const auto read = [&]() -> StatusOr<Answers> {
    const std::lock_guard lock(mutex_);
    AB_ASSIGN_OR_RETURN(const Catalog* catalog, Find(pin.catalog));
    if (pin.catalog_identity.value_or(catalog->identity) != catalog->identity) return Remade();
    const uint64_t version = pin.read_version.value_or(catalog->history.size() - 1);
    if (pin.anchor && !catalog->Has(*pin.anchor)) return LostHistory();
    if (pin.named_version >= catalog->history.size()) return FailedPrecondition("beyond the head");
    if (version < catalog->oldest) return OutOfRange("pruned");
    if (pin.named_commit_id &&
        !catalog->Has({pin.named_version.value_or(0), *pin.named_commit_id})) {
      return FailedPrecondition("another commit id");
    }
    Answers answers{catalog->history[version].totals.revision};
    for (const Digest& digest : digests)
      answers.exists.push_back(catalog->history[version].live.count(digest));
    return answers;
  };
  StatusOr<Answers> answers = read();
  digests_looked_up += digests.size();
  ++lookups;
  AwaitRelease(lookups_wait, limits.stop);
  if (limits.stop.stop_requested()) return Cancelled("stopped");
  if (lookups_fail) return Unavailable("no lookup");
  return answers;
}

StatusOr<Changes> FakeDatabase::ReadChanges(const std::string& name, const ChangeRange& range,
                                            const std::stop_token& /*stop*/) {
  ++follows;
  if (follows_fail) return Unavailable("no changes");
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, Find(name));
  if (range.catalog_identity.value_or(catalog->identity) != catalog->identity) return Remade();
  const Revision until = range.until.value_or(catalog->head().totals.revision);
  if (!catalog->Has(range.since) || !catalog->Has(until) || until.version < range.since.version)
    return LostHistory();
  const Totals& start = catalog->history[range.since.version].totals;
  Changes changes{catalog->history[until.version].totals};
  if (changes.end.added_total - start.added_total > range.most_added) {
    return Because(Cause::kTooManyChanges, ResourceExhausted("too many"));
  }
  Digests added;
  std::vector<Digest> removed;
  for (uint64_t i = range.since.version + 1; i <= until.version; ++i) {
    for (const Digest& digest : catalog->history[i].removed)
      (added.erase(digest) > 0 ? changes.added_then_removed : removed).push_back(digest);
    added.insert(catalog->history[i].added.begin(), catalog->history[i].added.end());
  }
  changes.added.assign(added.begin(), added.end());
  if (changes.end.removed_total() - start.removed_total() <= range.most_removed)
    changes.removed = removed;
  return changes;
}

Status FakeDatabase::Scan(const std::string& name, ScanSink& sink, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, Find(name));
  const Version head = catalog->head();
  lock.unlock();
  ++scans_begun;
  if (scans_fail) return Unavailable("the scan was cut");
  AwaitRelease(scans_wait, stop);
  AB_RETURN_IF_ERROR(sink.Begin(head.totals.revision, head.live.size()));
  return sink.Add(
      std::vector(std::next(head.live.begin(), scans_lose_a_row ? 1 : 0), head.live.end()));
}

StatusOr<CatalogState> FakeDatabase::ReadState(const std::string& name) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, Find(name));
  return StateOf(name, *catalog);
}

StatusOr<std::vector<CatalogState>> FakeDatabase::ReadStates(
    const std::optional<std::vector<std::string>>& names) {
  if (polls_fail) return Unavailable("no poll");
  const std::lock_guard lock(mutex_);
  std::vector<CatalogState> states;
  for (const auto& [name, catalog] : catalogs_) {
    if (!names || std::ranges::count(*names, name) > 0) states.push_back(StateOf(name, catalog));
  }
  heads_read += states.size();
  return states;
}

StatusOr<HeadSummary> FakeDatabase::ReadSummary() {
  if (polls_fail) return Unavailable("no poll");
  const std::lock_guard lock(mutex_);
  HeadSummary summary{catalogs_.size()};
  for (const auto& [name, catalog] : catalogs_) {
    if (!catalog.table) summary.commit_ids.push_back(catalog.head().totals.revision.commit_id);
  }
  return summary;
}

StatusOr<GroupResult> FakeDatabase::Apply(const std::string& name, const UpdateGroup& group,
                                          Timeouts /*timeouts*/, const CallLimits& caller) {
  ++groups_begun;
  AwaitRelease(writes_wait, caller.stop);
  for (const Update& update : group.updates) {
    if (std::ranges::count(update.add, poison) > 0) return Internal("poisoned");
  }
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(Catalog * catalog,
                      FindForWrite(name, group.catalog_identity, group.may_commit));
  GroupResult applied{.since = catalog->head().totals.revision};
  Digests repeated;
  for (const auto& [add, remove, id, lease, origin] : group.WantedUpdates()) {
    const WriteResult result =
        Change(*catalog, {add.begin(), add.end()}, {remove.begin(), remove.end()});
    if (result.added < add.size()) repeated.insert(add.begin(), add.end());
    if (result.removed < remove.size()) repeated.insert(remove.begin(), remove.end());
    applied.results.push_back(result);
  }
  if (!repeated.empty()) catalog->no_op_writes.push_back({applied.since.version, repeated});
  applied.end = catalog->head().totals;
  applied.no_op_count = catalog->no_op_writes.size();
  return applied;
}

Status FakeDatabase::Stage(const ImportPlan& plan, std::span<const Digest> digests,
                           const CallLimits& /*caller*/) {
  const std::lock_guard lock(mutex_);
  std::ranges::copy(digests, std::back_inserter(staged_[plan.id]));
  return OkStatus();
}

StatusOr<WriteResult> FakeDatabase::Commit(const ImportPlan& plan, const ImportCommit& commit,
                                           const CallLimits& /*caller*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(Catalog * catalog,
                      FindForWrite(plan.catalog, plan.catalog_identity, commit.may_commit));
  const std::vector<Digest> staged = staged_[plan.id];
  if (staged.size() != commit.staged_count) return Unavailable("lost staged digests");
  const Digests source(staged.begin(), staged.end());
  if (plan.mode == ImportMode::kReplace) return Replace(*catalog, plan, source);
  const uint64_t version = catalog->head().totals.revision.version;
  WriteResult result =
      plan.mode == ImportMode::kAdd ? Change(*catalog, source, {}) : Change(*catalog, {}, source);
  if (result.added + result.removed < staged.size())
    catalog->no_op_writes.push_back({version, source});
  return result;
}

void FakeDatabase::Discard(const ImportPlan& plan) {
  const std::lock_guard lock(mutex_);
  staged_.erase(plan.id);
}

StatusOr<LivePage> FakeDatabase::ListLive(const PageRequest& request,
                                          const CallLimits& /*caller*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, FindForPage(request));
  const Digests& live = catalog->history[request.revision.version].live;
  return LivePage{live.size(), PageOf(live, request)};
}

StatusOr<std::vector<VersionPart>> FakeDatabase::ListChanges(const PageRequest& request,
                                                             const CallLimits& /*caller*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, FindForPage(request));
  if (request.revision == catalog->head().totals.revision) return std::vector<VersionPart>();
  const Version& next = catalog->history[request.revision.version + 1];
  Digests changed = next.added;
  changed.insert(next.removed.begin(), next.removed.end());
  VersionPart part{next.totals.revision, changed.size(), &next == &catalog->head()};
  for (const Digest& digest : PageOf(changed, request))
    (next.added.contains(digest) ? part.added : part.removed).push_back(digest);
  return std::vector{part};
}

StatusOr<bool> FakeDatabase::Create(const std::string& name, const CatalogSettings& /*settings*/,
                                    const CallLimits& /*caller*/) {
  if (ReadState(name).ok()) return false;
  Create(name);
  return true;
}

StatusOr<uint64_t> FakeDatabase::Drop(const std::string& name, bool force, Duration /*lock_wait*/,
                                      const CallLimits& /*caller*/, const std::string& /*origin*/) {
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(const Catalog* catalog, FindForWrite(name, std::nullopt, nullptr));
  const uint64_t held = catalog->head().live.size();
  if (held > 0 && !force) return FailedPrecondition("use --force");
  catalogs_.erase(name);
  return held;
}

StatusOr<Duration> FakeDatabase::AgreeOnRetention(std::optional<Duration> wanted,
                                                  const std::stop_token& /*stop*/) {
  const std::lock_guard lock(mutex_);
  return retention_ = wanted.value_or(retention_);
}

Status FakeDatabase::Prune(Duration retention, const std::stop_token& /*stop*/) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, catalog] : catalogs_) {
    while (catalog.oldest + 1 < catalog.history.size() &&
           catalog.history[catalog.oldest + 1].created_at + retention <= clock_.Now()) {
      ++catalog.oldest;
    }
  }
  return OkStatus();
}

StatusOr<std::vector<LockHolder>> FakeDatabase::ReadLockHolders(const std::stop_token& /*stop*/) {
  const std::lock_guard lock(mutex_);
  std::vector<LockHolder> holders;
  for (const auto& [name, catalog] : catalogs_) {
    if (catalog.is_locked) holders.push_back({name, "1", "process 1"});
  }
  return holders;
}

StatusOr<FakeDatabase::Catalog*> FakeDatabase::Find(const std::string& name) {
  const auto entry = catalogs_.find(name);
  if (entry == catalogs_.end()) return UnknownCatalog(name);
  return &entry->second;
}

StatusOr<FakeDatabase::Catalog*> FakeDatabase::FindForWrite(
    const std::string& name, const std::optional<RandomId>& identity,
    const std::function<Status()>& may_commit) {
  AB_ASSIGN_OR_RETURN(Catalog * catalog, Find(name));
  if (catalog->is_locked) return Locked();
  if (identity && *identity != catalog->identity) return Remade();
  if (catalog->table) return FailedPrecondition("attached");
  if (may_commit) AB_RETURN_IF_ERROR(may_commit());
  return catalog;
}

StatusOr<FakeDatabase::Catalog*> FakeDatabase::FindForPage(const PageRequest& request) {
  AB_ASSIGN_OR_RETURN(Catalog * catalog, Find(request.catalog));
  if (request.revision.version < catalog->oldest) return OutOfRange("pruned");
  if (!catalog->Has(request.revision)) return FailedPrecondition("another commit id");
  return catalog;
}

CatalogState FakeDatabase::StateOf(const std::string& name, const Catalog& catalog) {
  const Totals& totals = catalog.head().totals;
  CatalogState state{{.name = name,
                      .identity = catalog.identity,
                      .revision = totals.revision,
                      .live_count = totals.live_count,
                      .added_total = totals.added_total,
                      .no_op_count = catalog.no_op_writes.size()}};
  if (catalog.table) {
    Attachment& attachment = state.attachment.emplace(catalog.table->attachment);
    attachment.journal_pending =
        attachment.state == AttachmentState::kReady && !catalog.table->journal.empty();
  }
  return state;
}

WriteResult FakeDatabase::Change(Catalog& catalog, const Digests& add, const Digests& remove) {
  Version next{catalog.head().totals, clock_.Now(), catalog.head().live};
  for (const Digest& digest : remove) {
    if (next.live.erase(digest) > 0) next.removed.insert(digest);
  }
  for (const Digest& digest : add) {
    if (next.live.insert(digest).second) next.added.insert(digest);
  }
  if (next.added.empty() && next.removed.empty()) return {next.totals.revision};
  next.totals = {
      {catalog.history.size()}, next.live.size(), next.totals.added_total + next.added.size()};
  std::copy_n(Sample("commit", next_number_++).bytes.begin(), sizeof(CommitId),
              next.totals.revision.commit_id.begin());
  const Version& made = catalog.history.emplace_back(std::move(next));
  return {.revision = made.totals.revision,
          .added = made.added.size(),
          .removed = made.removed.size(),
          .added_digests = {made.added.begin(), made.added.end()},
          .removed_digests = {made.removed.begin(), made.removed.end()}};
}

StatusOr<WriteResult> FakeDatabase::Replace(Catalog& catalog, const ImportPlan& plan,
                                            Digests source) {
  const uint64_t base = plan.base.revision.version;
  if (base < catalog.oldest) return OutOfRange("pruned");
  if (!catalog.Has(plan.base.revision)) return FailedPrecondition("another commit id");
  const Digests& before = catalog.history[base].live;
  const Digests removals = Without(before, source);
  const std::string warning =
      !plan.force && (source.empty() || 2 * removals.size() > before.size()) ? "use --force" : "";
  const Digests additions = Without(std::move(source), before);
  const Revision head = catalog.head().totals.revision;
  if (plan.dry_run) return WriteResult{head, additions.size(), removals.size(), warning};
  if (!warning.empty()) return FailedPrecondition(warning);

  Digests written;
  for (const Version& version : std::span(catalog.history).subspan(base + 1)) {
    written.insert(version.added.begin(), version.added.end());
    written.insert(version.removed.begin(), version.removed.end());
  }
  for (size_t i = plan.base.no_op_count.value_or(0); i < catalog.no_op_writes.size(); ++i) {
    const auto& [version, digests] = catalog.no_op_writes[i];
    if (version < base) continue;
    if (digests) {
      written.insert(digests->begin(), digests->end());
    } else if (plan.base.no_op_count || head.version > base) {
      return FailedPrecondition("another replace ended after this one began");
    }
  }
  catalog.no_op_writes.push_back({head.version});
  return Change(catalog, Without(additions, written), Without(removals, written));
}

void FakeDatabase::FlushTable(Catalog& catalog, Table& table) {
  for (const auto& [digest, count] : std::exchange(table.journal, {})) table.known[digest] += count;
  const Digests wanted = DigestsOfRows(table.known);
  Change(catalog, wanted, Without(catalog.head().live, wanted));
  ++table.attachment.flush_count;
}

}  // namespace artifact_bloom
