#include "tests/system/collection_model.h"

#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// SQL that runs `statement` for each table of the schema, whose name is %1$I.
std::string ForEachTable(std::string_view statement) {
  return Cat("DO $$ DECLARE name text; BEGIN FOR name IN SELECT tablename FROM pg_tables ",
             "WHERE schemaname = 'artifact_bloom' LOOP EXECUTE format('", statement,
             "', name); END LOOP; END $$");
}

// No call arrives an hour late, and a collector that is alive goes on renewing its run.
constexpr const char* kKeepTheRuns = "UPDATE artifact_bloom.collector_runs SET renewed_at = now();";

}  // namespace

CollectionModel::CollectionModel(const Postgres& db, std::array<Api, 2> servers,
                                 Misconduct misconduct, uint64_t seed)
    : sql_(db.url()),
      servers_(std::move(servers)),
      misconduct_(misconduct),
      random_(seed),
      digests_(Samples("a", 3)) {
  sql_("CREATE SCHEMA backup;" +
       ForEachTable("CREATE TABLE backup.%1$I (LIKE artifact_bloom.%1$I)"));
  for (Uploader& uploader : uploaders_)
    uploader.next = [this, &uploader] { BeginUpload(uploader); };
  collector_.next = [this] { BeginCollection(); };
  writer_ = [this] { WriteWithoutALease(); };
}

std::string CollectionModel::Run(uint64_t steps, Disturbances disturbances) {
  const std::array parties = {&uploaders_[0].next, &uploaders_[1].next, &uploaders_[2].next,
                              &collector_.next,    &collector_.next,    &writer_};
  CheckInvariants();
  while (events_["steps"] < steps && fault_.empty()) {
    // A party often goes on for a while, as it does when the others are slow or frozen.
    Step& party = *parties[random_() % parties.size()];
    if (&party == &writer_ && disturbances != Disturbances::kAll) continue;
    const uint64_t longest_turn = &party == &collector_.next && OneIn(2) ? 24 : 3;
    for (uint64_t turn = 1 + (random_() % longest_turn); turn > 0 && fault_.empty(); --turn) {
      if (disturbances == Disturbances::kAll && OneIn(collector_.to_delete.empty() ? 12 : 3)) {
        Disturb();
      } else {
        Step(party).operator()();
      }
      CheckInvariants();
      ++events_["steps"];
    }
  }
  return fault_;
}

void CollectionModel::BeginUpload(Uploader& uploader) {
  uploader = {.server = random_() % servers_.size(),
              .wanted = {digests_[random_() % digests_.size()]}};
  if (OneIn(3)) uploader.wanted.push_back(digests_[random_() % digests_.size()]);
  std::optional<Revision> too_early;
  if (misconduct_ == Misconduct::kReadsVersionBeforeOpening)
    too_early = servers_[uploader.server].Ask({}, Latest()).value().revision;
  uploader.next = [this, &uploader, too_early] {
    const auto opened = TestLease::TryToOpen(AnyServer());
    if (!opened.ok()) {
      Expect(Cat(opened.status()).contains("restored"),
             "a lease was refused: " + opened.status().ToString());
      return void(++events_["leases refused after a restore"]);
    }
    uploader.lease = *opened;
    uploader.lease->seen = too_early.value_or(uploader.lease->seen);
    uploader.next = [this, &uploader] { Check(uploader); };
  };
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): these steps come after the lease is opened.
void CollectionModel::Check(Uploader& uploader) {
  const Api& server = servers_[uploader.server];
  const StatusOr<Answers> answers = misconduct_ == Misconduct::kReadsOlderVersions
                                        ? server.Ask(uploader.wanted)
                                        : uploader.lease->Ask(server, uploader.wanted);
  if (!answers.ok()) return Abandon(uploader, answers.status());
  const Digests& live = history_.at(ToHex(answers->revision.commit_id));
  std::vector<Digest> missing;
  for (size_t i = 0; i < uploader.wanted.size(); ++i) {
    Expect(answers->exists[i] == live.count(uploader.wanted[i]),
           "an answer is wrong for its version");
    if (answers->exists[i] == 0) missing.push_back(uploader.wanted[i]);
  }
  ++events_[missing.empty() ? "uploads skipped" : "uploads needed"];
  PutAndAdd(uploader, std::move(missing), uploader.lease->stamp);
}

void CollectionModel::PutAndAdd(Uploader& uploader, std::vector<Digest> missing, uint64_t stamp) {
  if (missing.empty()) return Conclude(uploader);
  uploader.next = [this, &uploader, missing = std::move(missing), stamp] {
    store_.insert(missing.begin(), missing.end());
    uploader.next = [this, &uploader, missing, stamp] { Add(uploader, missing, stamp); };
  };
}

void CollectionModel::Add(Uploader& uploader, const std::vector<Digest>& digests, uint64_t stamp) {
  v1::AddUnderLeaseRequest request = uploader.lease->AddRequest(digests);
  request.set_stamp(stamp);
  const auto reply = uploader.lease->Add(AnyServer(), request);
  if (!reply.ok()) return Abandon(uploader, reply.status());
  Remember([this, request, first = reply->SerializeAsString()](const Api& server) {
    const auto again = server.Call(&LeaseStub::AddUnderLease, request);
    Expect(again.ok() && again->SerializeAsString() == first, "a write took effect twice");
  });
  // While any is claimed, all are offered again with the same stamp.
  if (!reply->claimed().packed().empty()) return void(++events_["adds that met a claim"]);
  if (!reply->put_again().packed().empty()) ++events_["blobs put again"];
  PutAndAdd(uploader, Unpacked(reply->put_again()), reply->stamp());
}

void CollectionModel::Conclude(Uploader& uploader) {
  const auto keep_for_a_while = [this, &uploader] {
    if (OneIn(2)) uploader = {.next = [this, &uploader] { BeginUpload(uploader); }};
  };
  const auto close = [this, &uploader, keep_for_a_while] {
    if (const Status closed = uploader.lease->Close(AnyServer()); !closed.ok())
      return Abandon(uploader, closed);
    ++events_["uploads acknowledged"];
    uploader.is_acknowledged = true;
    uploader.next = keep_for_a_while;
  };
  uploader.next = [&uploader, close] {
    uploader.manifest = uploader.wanted;
    uploader.next = close;
  };
}

void CollectionModel::Abandon(Uploader& uploader, const Status& cause) {
  Expect(absl::IsAborted(cause) || Cat(cause).contains("restored"),
         "an upload failed: " + cause.ToString());
  ++events_["leases lost"];
  uploader.lease->Close(AnyServer()).IgnoreError();
  uploader = {.next = [this, &uploader] { BeginUpload(uploader); }};
}
// NOLINTEND(bugprone-unchecked-optional-access)

void CollectionModel::BeginCollection() {
  collector_ = {.next = [this] { BeginCollection(); },
                .run = TestRun([this](auto send_again) { Remember(std::move(send_again)); })};
  v1::BeginCollectionRequest& settings = collector_.run.settings;
  settings.set_lists_store(OneIn(2));
  settings.set_take_over(late_deletes_.empty() ||
                         misconduct_ == Misconduct::kTakesOverWhileADeleteIsUnderWay);
  // It may also stop waiting for leases, or not wait at all, and leave the rest to a later run.
  if (OneIn(4)) settings.set_max_wait_seconds(0);
  if (OneIn(6)) settings.set_grace_seconds(3600);
  GoOn(collector_.run.BeginAfterWatching(AnyServer()));
}

// One manifest in each step, so that uploads go on during the listing.
void CollectionModel::ListReferences(std::function<void(const std::vector<Digest>&)> then,
                                     size_t first, std::vector<Digest> found) {
  collector_.next = [this, then = std::move(then), first, found = std::move(found)] {
    if (first == uploaders_.size()) return then(found);
    std::vector<Digest> more = found;
    std::ranges::copy(uploaders_[first].manifest, std::back_inserter(more));
    ListReferences(then, first + 1, std::move(more));
  };
}

void CollectionModel::List() {
  ListReferences([this, stored = Stored()](const std::vector<Digest>& referenced) {
    if (!collector_.first_listing || misconduct_ != Misconduct::kListsBeforeTheWait)
      collector_.first_listing = referenced;
    GoOn(collector_.run.List(AnyServer(), *collector_.first_listing, stored));
  });
}

void CollectionModel::Delete() {
  // Now and then a delete fails, before or after it has taken effect.
  std::vector<Digest> deleted;
  for (const Digest& digest : std::exchange(collector_.to_delete, {})) {
    const bool fails = OneIn(6);
    if (!fails || OneIn(2)) events_["blobs deleted"] += store_.erase(digest);
    if (!fails) deleted.push_back(digest);
  }
  collector_.next = [this, deleted] { GoOn(collector_.run.Continue(AnyServer(), deleted)); };
}

// Sets the collector's next step by the outcome of its last call.
void CollectionModel::GoOn(const Status& step) {
  const v1::CollectionState& state = collector_.run.state();
  if (!step.ok() || state.task() == v1::TASK_DONE) {
    // A guard may refuse it: after a restore, or if it knows none of the few blobs.
    Expect(step.ok() || absl::IsAborted(step) || absl::IsFailedPrecondition(step),
           "a collection failed: " + step.ToString());
    events_["digests revived"] += state.revived();
    events_["digests found missing"] += state.missing();
    collector_.run.End(AnyServer()).IgnoreError();
    collector_.next = [this] { BeginCollection(); };
  } else if (state.task() == v1::TASK_LIST) {
    collector_.next = [this] { List(); };
  } else if (state.task() == v1::TASK_DELETE) {
    collector_.to_delete = Unpacked(state.digests());
    collector_.next = [this] { Delete(); };
  } else {
    collector_.next = [this] { GoOn(collector_.run.Continue(AnyServer())); };
  }
}

void CollectionModel::CrashCollector() {
  ++events_["collectors crashed"];
  std::ranges::copy(std::exchange(collector_.to_delete, {}), std::back_inserter(late_deletes_));
  collector_.next = [this] { BeginCollection(); };
}

// Such a writer's manifests would not be safe, so it has none. What it adds must still be stored.
void CollectionModel::WriteWithoutALease() {
  const Digest digest = digests_[random_() % digests_.size()];
  const auto then = [this](Step write) {
    writer_ = [this, write = std::move(write)] {
      write();
      writer_ = [this] { WriteWithoutALease(); };
    };
  };
  if (OneIn(3)) return SendUpdate(digest, /*adds=*/false);
  if (OneIn(2)) {
    const auto base = AnyServer().Call(&v1::CatalogService::Stub::GetBase, {}).value();
    return then([this, messages = ReplaceMessages(base, Stored())] {
      events_["replaces"] += AnyServer().Import(messages).ok() ? 1 : 0;
    });
  }
  // The record of deletions is kept for long enough to cover any put that is under way.
  if (OneIn(2) && late_deletes_.empty())
    sql_(SqlToLetPass("30 days") + kKeepTheRuns + "SELECT artifact_bloom.prune('0s')");
  store_.insert(digest);
  then([this, digest] {
    if (OneIn(2)) return SendUpdate(digest, /*adds=*/true);
    const auto added =
        sql_.Try(Cat("SELECT artifact_bloom.add('default', ", SqlArray({&digest, 1}), ")"));
    ++events_[added.ok() ? "plain adds" : "plain adds refused"];
  });
}

void CollectionModel::SendUpdate(const Digest& digest, bool adds) {
  v1::UpdateRequest request;
  *(adds ? request.mutable_add() : request.mutable_remove()) = Packed({&digest, 1});
  if (misconduct_ != Misconduct::kSendsNoWriteIds) request.set_write_id(NewIdBytes());
  const StatusOr<v1::UpdateResponse> reply = AnyServer().Update(request);
  Expect(reply.ok() || (adds && absl::IsFailedPrecondition(reply.status())),
         "a write failed: " + reply.status().ToString());
  if (!reply.ok()) return;
  Remember([this, request](const Api& server) {
    const size_t versions = history_.size();
    server.Update(request).status().IgnoreError();
    CheckInvariants();
    Expect(history_.size() == versions, "a write took effect twice");
  });
}

void CollectionModel::Disturb() {
  const std::optional<TestLease>& lease = uploaders_[random_() % uploaders_.size()].lease;
  const uint64_t choice = random_() % 24;
  if (choice < 12 && !in_flight_.empty()) {
    ++events_["calls sent again"];
    in_flight_[random_() % in_flight_.size()](AnyServer());
  } else if (choice < 14 && lease) {
    lease->Revoke(AnyServer()).IgnoreError();
  } else if (choice < 17 && lease) {
    sql_(Cat("UPDATE artifact_bloom.leases SET expires_at = now() WHERE lease_id = '\\x",
             ToHex(AsBytes(lease->id)), "'"));
  } else if (choice < 20) {
    CrashCollector();
  } else if (choice < 22) {
    for (const Digest& digest : std::exchange(late_deletes_, {}))
      events_["late deletes"] += store_.erase(digest);
  } else if (OneIn(3)) {
    Restore();
  }
}

// Takes a backup, or else goes back to the last one. The uploaders know nothing of it, and go on. A
// later replace or collection makes the catalog agree with the store again.
void CollectionModel::Restore() {
  if (!std::exchange(has_backup_, !has_backup_)) {
    sql_(
        ForEachTable("DELETE FROM backup.%1$I; INSERT INTO backup.%1$I TABLE artifact_bloom.%1$I"));
    return;
  }
  ++events_["restores"];
  sql_(
      ForEachTable("DELETE FROM artifact_bloom.%1$I; INSERT INTO artifact_bloom.%1$I "
                   "OVERRIDING SYSTEM VALUE TABLE backup.%1$I"));
  // The recipe stops the collector and the writers without a lease, whose write ids are lost.
  collector_.to_delete.clear();
  CrashCollector();
  writer_ = [this] { WriteWithoutALease(); };
  in_flight_.clear();
  late_deletes_.clear();
}

void CollectionModel::Remember(std::function<void(const Api&)> send_again) {
  constexpr size_t kMostInFlight = 16;
  if (in_flight_.size() == kMostInFlight) in_flight_.erase(in_flight_.begin());
  in_flight_.push_back(std::move(send_again));
}

void CollectionModel::Expect(bool holds, const std::string& otherwise) {
  if (!holds && fault_.empty()) fault_ = Cat(otherwise, ", at step ", events_["steps"]);
}

void CollectionModel::CheckInvariants() {
  // The head's commit id, whether its counts of garbage are right, whether it is restored, and its
  // digests.
  const std::string head = sql_(
      "SELECT encode(commit_id, 'hex') || ((retired_count, claimed_count) = (SELECT count(*) "
      "FILTER "
      "(WHERE NOT is_claimed), count(*) FILTER (WHERE is_claimed) FROM "
      "artifact_bloom.garbage))::int "
      "|| artifact_bloom.is_restored(catalogs)::int "
      "|| (SELECT coalesce(string_agg(encode(digest, 'hex'), ''), '') FROM artifact_bloom.digests "
      "WHERE removed_version = artifact_bloom.never()) FROM artifact_bloom.catalogs");
  Expect(head[32] == '1', "the counts of garbage are wrong");
  const std::string packed = FromHex(head.substr(34)).value_or("");
  const Digests live(AsDigests(packed).begin(), AsDigests(packed).end());
  history_[head.substr(0, 32)] = live;
  Expect(head[33] == '1' || std::ranges::includes(store_, live), "lost a blob that is present");
  for (const Uploader& uploader : uploaders_) {
    const Digests needed(uploader.manifest.begin(), uploader.manifest.end());
    Expect(!uploader.is_acknowledged || std::ranges::includes(store_, needed),
           "lost a blob of an acknowledged upload");
  }
}

}  // namespace artifact_bloom
