#include <random>

#include "tests/system/fixture.h"
#include "tests/system/history.h"

namespace artifact_bloom {
namespace {

// `scripts/test --soak` sets it.
bool IsSoak() { return secure_getenv("ARTIFACT_BLOOM_SOAK") != nullptr; }

class Model : public System {
 public:
  static constexpr size_t kWriters = 4;
  static constexpr size_t kDigestsEach = 3000;
  static constexpr uint64_t kSeed = 20'261'225;

  // Writers and readers against two servers, while one thing after another goes wrong.
  void Run(int database_port, const Strings& options = {}) {
    Proxy proxy(database_port);
    for (int i = 0; i < 2; ++i) {
      pair.push_back(
          &Start(Postgres::UrlAt(proxy.port()),
                 options + Strings{"--retention", "10s", "--snapshot-dir", folder / Cat(i)}));
    }
    {
      std::list<Loop> loops;
      for (size_t i = 0; i < kWriters; ++i) {
        loops.emplace_back([this, i, random = std::mt19937_64(kSeed + i),
                            live = std::vector<bool>(kDigestsEach),
                            sql = std::make_shared<Sql>(db.url())](uint64_t) mutable {
          Write(i, random, live, *sql);
        });
        loops.emplace_back(
            [this, random = std::mt19937_64(~kSeed + i)](uint64_t) mutable { Read(random); });
      }
      Disturb(proxy);
    }
    EXPECT_GT(pair[0]->Metric("negative_count_total"), pair[0]->Metric("unfiltered_count_total"));
    for (Server* server : pair) server->Stop();
    for (const auto& count : replies_by_mode) EXPECT_GT(count, 20);
    std::cout << answered << " answers checked over " << history.newest() << " versions\n";
  }

  void Disturb(Proxy& proxy) {
    const uint64_t rounds = IsSoak() ? 400 : 12;
    const uint64_t answers_each_round = IsSoak() ? 50'000 : 20'000;
    std::vector<double> kib;
    for (uint64_t round = 0; round < rounds && !HasFailure(); ++round) {
      const uint64_t goal = answered + answers_each_round;
      const uint64_t version = history.newest() + 20;
      ASSERT_TRUE(Eventually(
          [&] { return HasFailure() || (answered >= goal && history.newest() >= version); }));
      kib.push_back(pair[0]->process().Figure("VmRSS"));
      if (round % 2 == 0) pair[round / 2 % 2]->api().Rebuild().IgnoreError();
      if (round % 3 == 0) proxy.CutAll();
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

  void Write(size_t writer, std::mt19937_64& random, std::vector<bool>& live, Sql& sql) {
    const bool adds = random() % 2 == 0;
    std::vector<size_t> flipped;
    for (uint64_t tries = 1 + (random() % 30); tries > 0; --tries) {
      const size_t own = random() % kDigestsEach;
      if (live[own] == adds) continue;
      live[own] = adds;
      flipped.push_back((writer * kDigestsEach) + own);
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
      EXPECT_TRUE(!own_write.ok() || own_write->revision.version >= written->version);
    } else {
      // It may have committed. Repeating it settles that, and only the row tells the version.
      sql(in_sql);
      history.Record(std::stoull(sql(Cat("SELECT max(", adds ? "added" : "removed",
                                         "_version) FROM artifact_bloom.digests "
                                         "WHERE digest = '\\x",
                                         changed[0].Hex(), "'"))),
                     flipped);
    }
    std::this_thread::sleep_for(15ms);
  }

  void Read(std::mt19937_64& random) {
    const uint64_t newest = history.newest();
    const uint64_t named = newest - std::min(newest, random() % (random() % 2 == 0 ? 4 : 200));
    const size_t mode = random() % 4;
    const v1::Consistency consistency =
        std::array{v1::Consistency(), Latest(), AtLeast(named), At(named)}[mode];
    std::vector<size_t> asked = history.ChangedNear(mode == 3 ? named : newest);
    while (asked.size() < 300) asked.push_back(random() % digests.size());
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
  std::atomic<uint64_t> answered = 0;
  std::array<std::atomic<uint64_t>, 4> replies_by_mode{};
};

TEST_F(Model, EveryReplyIsRightForItsVersion) { Run(db.port()); }

TEST_F(Model, HoldsBehindATransactionPooler) {
  const int port = FreePort();
  const std::string settings = WriteFile(
      folder / "pgbouncer.ini",
      Cat("[databases]\npostgres = host=127.0.0.1 user=postgres port=", db.port(),
          "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ", port,
          "\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 5\n"
          // Any state that a session leaves behind is gone for its next statement.
          "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"));
  const Process pooler({"/usr/sbin/pgbouncer", settings}, {.unprivileged = true});
  ASSERT_TRUE(Eventually([&] { return IsListening(port); })) << pooler.err();
  Run(port);
}

TEST_F(Model, HoldsWithAReplica) {
  const Postgres replica(Postgres::ReplicaOf{db});
  Run(db.port(), {"--replica", replica.url()});
}

}  // namespace

}  // namespace artifact_bloom
