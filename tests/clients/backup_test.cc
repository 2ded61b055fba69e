#include <absl/strings/str_split.h>

#include <random>

#include "tests/clients/fixture.h"

// The example backup program, with its collector running all the time.

namespace artifact_bloom {
namespace {

constexpr const char* kExamples = SOURCE_DIR "/clients/examples/python";

class Backups : public WithPackages {
 public:
  static constexpr size_t kUploaders = 4;
  static constexpr uint64_t kSeed = 20'261'229;

  Outcome Example(const Strings& arguments) const {
    return Execute(
        Strings{python, Cat(kExamples, "/backup.py"), first.address(), folder / "store"} +
        arguments);
  }

  // Runs the uploaders and the collector, and disturbs them, until `is_enough`. Then restores every
  // backup that is left.
  void Run(const std::string& safety, const std::function<bool()>& is_enough) {
    const auto party = [&](const Strings& role) {
      const std::string address = LoopbackAddress(proxies[random() % proxies.size()].port());
      return std::make_unique<Process>(
          Strings{python, "-B", SOURCE_DIR "/tests/clients/backup_parties.py", safety, address,
                  folder.path()} +
              role,
          Launch{.environment = {Cat("PYTHONPATH=", kExamples)}});
    };
    std::array<std::unique_ptr<Process>, kUploaders + 1> parties;
    const auto start = [&](size_t i) {
      parties[i].reset();
      parties[i] = party(i == kUploaders ? Strings{"collector"}
                                         : Strings{"uploader", Cat(i), Cat(random())});
    };
    for (size_t i = 0; i < parties.size(); ++i) start(i);

    for (size_t round = 0; !is_enough() && !HasFailure(); ++round) {
      const size_t goal = Count("acknowledged") + 20;
      EXPECT_TRUE(Eventually([&] { return Count("acknowledged") >= goal; }));
      for (const auto& one : parties) EXPECT_TRUE(one->IsRunning()) << one->err();
      Server& server = random() % 2 == 0 ? first : second;
      const size_t uploader = random() % kUploaders;
      const std::array<std::function<void()>, 7> faults = {[&] { start(uploader); },
                                                           [&] { Freeze(*parties[uploader]); },
                                                           [&] { start(kUploaders); },
                                                           [&] { Freeze(*parties[kUploaders]); },
                                                           [&] {
                                                             server.process().Stop(SIGKILL);
                                                             server.Start();
                                                           },
                                                           [&] { Freeze(server.process()); },
                                                           [&] { LoseReplies(); }};
      faults[round % faults.size()]();
      faults_of_each_kind = (round + 1) / faults.size();
    }
    for (auto& one : parties) one.reset();
    for (size_t i = 0; i < kUploaders; ++i)
      EXPECT_TRUE(Prints(party({"verifier", Cat(i)})->Wait()));
    std::cout << Count("acknowledged") << " backups acknowledged, " << Count("restored")
              << " restored, " << Count("lost") << " lost; " << Count("deleted")
              << " chunks deleted, " << Count("revived") << " revived\n";
  }

  // Mostly for longer than a lease or a run lasts.
  void Freeze(const Process& process) {
    kill(process.pid(), SIGSTOP);
    std::this_thread::sleep_for(std::chrono::milliseconds(500 + (random() % 1500)));
    kill(process.pid(), SIGCONT);
  }

  void LoseReplies() {
    for (Proxy& proxy : proxies) proxy.LoseReplies();
    std::this_thread::sleep_for(200ms);
    for (Proxy& proxy : proxies) proxy.CutAll();
  }

  size_t Count(const std::string& event) const {
    const Strings events = absl::StrSplit(ReadFile(folder / "events"), '\n');
    return std::ranges::count(events, event);
  }
  size_t StoredChunks() const {
    return std::ranges::distance(std::filesystem::directory_iterator(folder / "store/chunks"));
  }

  Server& first = Serve();
  Server& second = Serve();
  std::array<Proxy, 2> proxies = {Proxy(first.port()), Proxy(second.port())};
  std::mt19937_64 random{kSeed};
  size_t faults_of_each_kind = 0;
};

TEST_F(Backups, TheExampleBacksUpRestoresForgetsAndCollects) {
  const std::string shared(2 << 20, 's');
  for (const char* name : {"old", "new"})
    ASSERT_TRUE(Prints(Example({"backup", name, WriteFile(folder / name, shared + name)})));
  EXPECT_EQ(StoredChunks(), 3);
  ASSERT_TRUE(Prints(Example({"forget", "old"})));
  EXPECT_TRUE(Prints(Example({"collect"}), "retired 1 and deleted 0 chunks"));
  EXPECT_TRUE(Prints(Example({"collect", "--grace", "0"}), "deleted 1 chunks"));
  EXPECT_THAT(Example({"backup", "new", folder / "old"}).err, HasSubstr("File exists"));
  ASSERT_TRUE(Prints(Example({"restore", "new", folder / "restored"})));
  EXPECT_TRUE(ReadFile(folder / "restored") == shared + "new");
  EXPECT_EQ(Example({"restore", "old", folder / "gone"}).exit_code, 1);
}

TEST_F(Backups, EveryAcknowledgedOneRestoresWhateverHappensToEachParty) {
  const size_t goal = IsSoak() ? 5000 : 400;
  // How much the collector deletes for each backup depends on the share of the processor that it
  // gets, so the test goes on until it has deleted enough, or has had ten times its usual chances.
  constexpr size_t kLeastDeleted = 40;
  Run("safe", [&] {
    const bool has_collected = Count("deleted") > kLeastDeleted || faults_of_each_kind >= 20;
    return Count("acknowledged") >= goal && faults_of_each_kind >= 2 && has_collected;
  });
  EXPECT_EQ(Count("lost"), 0);
  EXPECT_GE(Count("restored"), Count("acknowledged"));
  EXPECT_GT(Count("deleted"), kLeastDeleted);

  const Outcome present = first.Cli({"export"});
  ASSERT_TRUE(Prints(present));
  for (const absl::string_view line : absl::StrSplit(present.out, '\n', absl::SkipEmpty()))
    EXPECT_TRUE(std::filesystem::exists(folder / Cat("store/chunks/", line.substr(7)))) << line;
  // Every backup is forgotten now.
  EXPECT_TRUE(Prints(
      first.Cli({"collect", "--store", folder / "store/chunks", "--layout", "{hex}", "--references",
                 folder / "store/manifests", "--force", "--grace", "0", "--take-over"})));
  std::filesystem::remove(folder / "store/chunks/.artifact-bloom-store");
  EXPECT_EQ(StoredChunks(), 0);
  EXPECT_EQ(first->GetStatus().value().digest_count(), 0);
}

TEST_F(Backups, AreLostInTheSameTestWithoutLeases) {
  Run("unsafe", [&] { return Count("lost") >= 10 || Count("acknowledged") >= 5000; });
  EXPECT_GT(Count("lost"), 0);
}

}  // namespace

}  // namespace artifact_bloom
