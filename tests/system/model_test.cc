#include <random>

#include "tests/system/fixture.h"
#include "tests/system/history.h"

namespace artifact_bloom {
namespace {

class Model : public System {
 public:
  // Half write in SQL. The others call Update, and so share transactions.
  static constexpr size_t kWriters = 8;
  static constexpr size_t kDigestsEach = 1500;
  // So many of each writer's get half of all reads and writes.
  static constexpr size_t kHotEach = 20;
  static constexpr uint64_t kSeed = 20'261'225;
  static inline const Strings kEnoughMemory = {};
  static inline const Strings kLittleMemory = {"--max-cache-bytes", "16KiB"};

  // With kLittleMemory, the server then answers from a digest file, and merges it every 2.5 s.
  Strings WithFolder(const std::string& name) const { return {"--snapshot-dir", folder / name}; }

  // Writers and readers against two servers, while one thing after another goes wrong.
  void Run(int database_port, const std::array<Strings, 2>& options) {
    Proxy proxy(database_port);
    // Otherwise each thread's arena keeps its own highest mark, and those creep up for a long time.
    const Launch launch{.environment = IsSoak() ? Strings{"MALLOC_ARENA_MAX=1"} : Strings()};
    for (const Strings& own : options) {
      pair.push_back(
          &Start(Postgres::UrlAt(proxy.port()), own + Strings{"--retention", "10s"}, launch));
    }
    {
      const std::list<Loop> loops = StartWork();
      Disturb(proxy);
    }
    EXPECT_GT(pair[0]->Metric("negative_count_total"), pair[0]->Metric("unfiltered_count_total"));
    EXPECT_EQ(pair[0]->Metric("cache_hit_count_total") > 0,
              std::ranges::count(options[0], "0") == 0);
    if (options[0] == kLittleMemory + WithFolder("first")) {
      EXPECT_GT(pair[0]->Metric("digest_file_hit_count_total"), 0);
      EXPECT_GT(pair[0]->Metric("digest_file_merge_count_total"), 0);
    }
    for (Server* server : pair) server->Stop();
    for (const auto& count : replies_by_mode) EXPECT_GT(count, 20);
    EXPECT_GT(own_writes_read, 20);
    std::cout << answered << " answers checked over " << history.newest() << " versions\n";
  }

  std::list<Loop> StartWork() {
    std::list<Loop> loops;
    const uint64_t seed = kSeed + (100 * starts++);
    for (size_t i = 0; i < kWriters; ++i) {
      loops.emplace_back(
          [this, i, random = std::mt19937_64(seed + i),
           sql = std::make_shared<Sql>(db.url())](uint64_t) mutable { Write(i, random, *sql); });
      if (i % 2 == 0)
        loops.emplace_back(
            [this, random = std::mt19937_64(~seed + i)](uint64_t) mutable { Read(random); });
    }
    return loops;
  }

  void AwaitProgress(uint64_t answers) {
    const uint64_t version = history.newest() + 20;
    ASSERT_TRUE(Eventually(
        [&] { return HasFailure() || (answered >= answers && history.newest() >= version); }));
  }

  void WorkUntil(uint64_t answers) {
    const std::list<Loop> loops = StartWork();
    AwaitProgress(answers);
  }

  static size_t AnyOfAWriter(std::mt19937_64& random) {
    return random() % (random() % 2 == 0 ? kHotEach : kDigestsEach);
  }

  // Another catalog takes part of the budget, and gives it back, so that a set may have to move.
  void ToggleRival(bool is_there) const {
    db(is_there ? Cat("SELECT artifact_bloom.create_catalog('rival'), artifact_bloom.add('rival', ",
                      SqlSamples("rival", 300), ")")
                : Cat("SELECT artifact_bloom.remove('rival', ", SqlSamples("rival", 300), ")"));
  }

  void Disturb(Proxy& proxy) {
    const uint64_t rounds = IsSoak() ? 400 : 12;
    const uint64_t answers_each_round = IsSoak() ? 250'000 : 20'000;
    std::vector<double> kib;
    for (uint64_t round = 0; round < rounds && !HasFailure(); ++round) {
      AwaitProgress(answered + answers_each_round);
      kib.push_back(pair[0]->process().Figure("VmRSS"));
      if (round % 2 == 0) pair[round / 2 % 2]->api().Rebuild().IgnoreError();
      if (round % 3 == 0) proxy.CutAll();
      if (round % 3 == 1) ToggleRival(round % 2 == 1);
      // A removal whose row is gone before a server follows it is a gap, and drops the exact set.
      if (round % 6 == 2) history.Record(MakeGap(), {});
      if (round % 4 == 1) {
        round % 8 == 1 ? pair[1]->Stop() : void(pair[1]->process().Stop(SIGKILL));
        pair[1]->Start();
      }
    }
    if (!IsSoak() || HasFailure()) return;
    std::cout << "resident KiB after a quarter " << kib[kib.size() / 4] << ", at the end "
              << kib.back() << '\n';
    EXPECT_LT(kib.back(), kib[kib.size() / 4] + 4096);
  }

  // Returns the second of its two versions.
  uint64_t MakeGap() {
    const std::string digests_sql = SqlSamples("gap", 1);
    history.Record(std::stoull(db(Cat("SELECT artifact_bloom.add('default', ", digests_sql, ")"))),
                   {});
    for (const Server* server : pair)
      server->api().Ask(Samples("gap", 1), Latest()).status().IgnoreError();
    return std::stoull(db(Cat("SELECT artifact_bloom.remove('default', ", digests_sql, ");",
                              "DELETE FROM artifact_bloom.digests WHERE digest = ANY (",
                              digests_sql, ") RETURNING removed_version")));
  }

  void Write(size_t writer, std::mt19937_64& random, Sql& sql) {
    const bool adds = random() % 2 == 0;
    std::vector<size_t> flipped;
    for (uint64_t tries = 1 + (random() % 30); tries > 0; --tries) {
      const size_t number = (writer * kDigestsEach) + AnyOfAWriter(random);
      if (history.IsLive(number) != adds && std::ranges::count(flipped, number) == 0)
        flipped.push_back(number);
    }
    if (flipped.empty()) return;
    const std::vector<Digest> changed = DigestsOf(flipped);
    const std::string in_sql = Cat("SELECT artifact_bloom.", adds ? "add" : "remove",
                                   "('default', ", SqlArray(changed), ")");
    const Api& api = pair[random() % 2]->api();
    if (writer % 2 == 0) {
      history.Record(std::stoull(sql(in_sql)), flipped);
    } else if (const auto written = adds ? api.Update(changed) : api.Update({}, changed);
               written.ok()) {
      history.Record(written->version, flipped);
      const StatusOr<Answers> own_write = api.Ask(changed);
      // The server may have been killed in between. Run checks that this is not always so.
      if (!own_write.ok()) return;
      EXPECT_GE(own_write->revision.version, written->version);
      ++own_writes_read;
    } else {
      // It may have committed. Repeating it settles that, and only the row tells the version.
      sql(in_sql);
      history.Record(std::stoull(sql(Cat("SELECT max(", adds ? "added" : "removed",
                                         "_version) FROM artifact_bloom.digests "
                                         "WHERE digest = '\\x",
                                         changed[0].Hex(), "'"))),
                     flipped);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 40));
  }

  void Read(std::mt19937_64& random) {
    const uint64_t newest = history.newest();
    const uint64_t named = newest - std::min(newest, random() % (random() % 2 == 0 ? 4 : 200));
    const size_t mode = random() % 4;
    const v1::Consistency consistency =
        std::array{v1::Consistency(), Latest(), AtLeast(named), At(named)}[mode];
    std::vector<size_t> asked = history.ChangedNear(mode == 3 ? named : newest);
    while (asked.size() < 300)
      asked.push_back((random() % (2 * kWriters) * kDigestsEach) + AnyOfAWriter(random));
    std::ranges::shuffle(asked, random);
    if (random() % 4 == 0) asked.resize(1);

    const StatusOr<Answers> answers = pair[random() % 2]->api().Ask(DigestsOf(asked), consistency);
    if (!answers.ok()) {
      const Status& status = answers.status();
      EXPECT_TRUE(absl::IsUnavailable(status) || absl::IsCancelled(status) ||
                  (mode == 3 && absl::IsOutOfRange(status)))
          << status;
      std::this_thread::sleep_for(5ms);
      return;
    }
    EXPECT_GE(answers->revision.version, (std::array<uint64_t, 4>{0, newest, named, named}[mode]));
    EXPECT_TRUE(mode != 3 || answers->revision.version == named);
    EXPECT_TRUE(history.Agrees(asked, *answers)) << "mode " << mode;
    ++replies_by_mode[mode];
    answered += asked.size();
  }

  std::vector<Digest> DigestsOf(const std::vector<size_t>& numbers) const {
    std::vector<Digest> chosen;
    chosen.reserve(numbers.size());
    for (const size_t number : numbers) chosen.push_back(digests[number]);
    return chosen;
  }

  // Nobody adds the second half.
  const std::vector<Digest> digests = Samples("model", 2 * kWriters * kDigestsEach);
  History history{digests.size()};
  std::vector<Server*> pair;
  uint64_t starts = 0;
  std::atomic<uint64_t> answered = 0;
  std::array<std::atomic<uint64_t>, 4> replies_by_mode{};
  std::atomic<uint64_t> own_writes_read = 0;
};

// Invariants 1 and 3 to 7 of docs/architecture.md.
TEST_F(Model, EveryReplyIsRightForItsVersion) {
  Run(db.port(), {kEnoughMemory + WithFolder("first"), kLittleMemory});
}

// The idle catalogs make the servers poll in the way that they do for thousands.
// Invariants 4 and 5 of docs/architecture.md.
TEST_F(Model, EveryReplyFromADigestFileIsRightForItsVersion) {
  db("SELECT artifact_bloom.create_catalog('idle' || i) FROM generate_series(1, 40) i");
  Run(db.port(), {kLittleMemory + WithFolder("first"), kLittleMemory + WithFolder("second")});
}

TEST_F(Model, HoldsWithoutTheExactSet) {
  Run(db.port(), {kNoCache, kNoCache + WithFolder("second")});
}

TEST_F(Model, HoldsBehindATransactionPooler) { Run(Pooler(db).port(), {kLittleMemory, kNoCache}); }

TEST_F(Model, HoldsWithAReplica) {
  const Postgres replica(Postgres::ReplicaOf{db});
  const Strings with_replica = {"--replica", replica.url()};
  Run(db.port(), {kNoCache + with_replica, kLittleMemory + with_replica});
}

// Each time, the writers stop, the database goes back to a dump, and other writes reuse the lost
// version numbers. The servers keep running, with exact sets of the lost history.
// Invariant 2 of docs/architecture.md.
TEST_F(Model, HoldsAcrossRestores) {
  for (const Strings& options : {kEnoughMemory, kLittleMemory + WithFolder("second")})
    pair.push_back(&Serve(options));
  WorkUntil(10'000);
  const std::string dump = db.Dump();
  const uint64_t kept = history.newest();
  for (int restore = 0; restore < 3; ++restore) {
    WorkUntil(answered + 40'000);
    // One time in three, the second server is down meanwhile, and starts with a lost file.
    if (restore == 1) pair[1]->Stop();
    db.Restore(dump);
    if (restore == 1) pair[1]->Start();
    history.ForgetAfter(kept);
    // Until a server has heard of it, its cached reads may be of the lost history.
    for (const Server* server : pair) {
      ASSERT_TRUE(Eventually([&] { return server->api().Ask(Samples("a", 1), Latest()).ok(); }));
    }
  }
  WorkUntil(answered + 40'000);
  for (const Server* server : pair) EXPECT_GT(server->Metric("cache_hit_count_total"), 0);
}

}  // namespace

}  // namespace artifact_bloom
