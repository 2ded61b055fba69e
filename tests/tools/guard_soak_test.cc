#include <deque>
#include <random>

#include "tests/tools/guard_fixture.h"

namespace artifact_bloom {
namespace {

struct PushCounts {
  std::atomic<uint64_t> acknowledged = 0;
  std::atomic<uint64_t> failed = 0;
  std::atomic<uint64_t> broken = 0;
};

// Pushes images, and pulls and deletes each a few pushes later. All pushers take their layers from
// one small set, and each has only a few images. So the same blobs and manifests become garbage and
// come back all the time.
class Pusher {
 public:
  // Pulls and deletes go to the registry itself, so that they show its true state at any time.
  Pusher(int number, const std::string& push_address, const DockerRegistry& registry,
         PushCounts& counts)
      : number_(number),
        random_(number),
        user_(push_address),
        inspector_(registry.address()),
        counts_(counts) {}

  void Step() {
    constexpr size_t kMostKept = 3;
    constexpr uint64_t kImages = 12;
    const std::string name = Cat("pusher", number_, "-", random_() % kImages);
    const auto is_same = [&](const Pushed& pushed) { return pushed.tag == name; };
    while (kept_.size() == kMostKept || std::ranges::any_of(kept_, is_same)) DeleteOldest();
    Pushed pushed{MakeImage(name), {Cat("team/app", random_() % 3)}, name};
    const std::string first = Cat(pushed.repositories[0], ":", name);
    if (!Count(random_() % 2 == 0 ? user_.PushWithSkopeo(*pushed.image, first)
                                  : user_.PushWithCrane(*pushed.image, first))) {
      inspector_.Delete(pushed.repositories[0], *pushed.image);
      return;
    }
    if (const std::string other = Cat("copies/app", random_() % 2); random_() % 3 == 0) {
      if (Count(user_.Copy(first, Cat(other, ":", name)))) {
        pushed.repositories.push_back(other);
      } else {
        inspector_.Delete(other, *pushed.image);
      }
    }
    kept_.push_back(std::move(pushed));
  }

  void CheckKept() {
    for (const Pushed& pushed : kept_) Check(pushed);
  }
  void AddKeptTo(std::vector<const OciImage*>& images) const {
    for (const Pushed& pushed : kept_) images.push_back(pushed.image.get());
  }
  const std::string& first_failure() const { return first_failure_; }
  const std::string& first_damage() const { return first_damage_; }

 private:
  struct Pushed {
    std::unique_ptr<OciImage> image;
    Strings repositories;
    std::string tag;
  };

  static std::unique_ptr<OciImage> MakeImage(const std::string& name) {
    constexpr uint64_t kLayers = 60;
    std::mt19937_64 choice(Sha256::Of(name).Prefix());
    std::vector<Strings> platforms(choice() % 4 == 0 ? 2 : 1);
    for (Strings& layers : platforms) {
      for (uint64_t i = 0; i < 3; ++i)
        layers.push_back(Cat(std::string(2000, 'x'), (choice() % (kLayers / 3) * 3) + i));
    }
    return std::make_unique<OciImage>(name, platforms);
  }

  bool Count(const Outcome& push) {
    ++(push.exit_code == 0 ? counts_.acknowledged : counts_.failed);
    if (push.exit_code != 0 && first_failure_.empty()) first_failure_ = push.err;
    return push.exit_code == 0;
  }
  void Check(const Pushed& pushed) {
    for (const std::string& repository : pushed.repositories) {
      const std::string damage = inspector_.Pull(Cat(repository, ":", pushed.tag), *pushed.image);
      if (damage.empty()) continue;
      ++counts_.broken;
      if (first_damage_.empty()) first_damage_ = damage;
    }
  }
  void DeleteOldest() {
    const Pushed& oldest = kept_.front();
    Check(oldest);
    // To delete a manifest, the registry reads every tag, and fails at one that is being written.
    for (const std::string& repository : oldest.repositories) {
      for (int attempt = 0; attempt < 3; ++attempt) {
        if (inspector_.Delete(repository, *oldest.image).exit_code == 0) break;
      }
    }
    kept_.pop_front();
  }

  const int number_;
  std::mt19937 random_;
  const RegistryUser user_;
  const RegistryUser inspector_;
  PushCounts& counts_;
  std::deque<Pushed> kept_;
  std::string first_failure_;
  std::string first_damage_;
};

class RegistrySoak : public GuardedRegistry {
 public:
  // Pushes go on until `is_done`, while `collect` is called over and over, and so is `disturb`.
  void Push(const std::string& address, const std::function<bool()>& is_done,
            const std::function<void(uint64_t)>& collect, const std::function<void()>& disturb) {
    for (int number = 0; number < 3; ++number)
      pushers.emplace_back(number, address, *registry, counts);
    const Loop collector(collect);
    std::list<Loop> loops;
    for (Pusher& pusher : pushers)
      loops.emplace_back([&pusher](uint64_t /*step*/) { pusher.Step(); });
    while (!is_done() && !HasFailure()) disturb();
  }

  Strings Options() const {
    const Strings always = {"--grace", "0", "--force", "--json", "--ttl", "2s"};
    return counts.acknowledged < goal / 4 ? always : always + Strings{"--delete-untagged"};
  }
  void CountDeleted(const Outcome& run) {
    if (run.exit_code == 0) deleted += nlohmann::json::parse(run.out)["deleted"].get<uint64_t>();
  }

  void ExpectEveryImageWholeAndNoGarbage() {
    registry->Restart();
    std::vector<const OciImage*> kept;
    for (const Pusher& pusher : pushers) pusher.AddKeptTo(kept);
    // A collector that was killed holds the next one up, and a guard's lease may have yet to
    // expire.
    Outcome last;
    EXPECT_TRUE(Eventually([&] {
      last = Collect({"--delete-untagged"});
      return last.exit_code == 0 && StoredBlobs() == BlobsOf(kept);
    })) << last.out
        << last.err;
    EXPECT_TRUE(std::ranges::includes(BlobsOf(kept), LinkedBlobs()));
    for (Pusher& pusher : pushers) {
      pusher.CheckKept();
      EXPECT_EQ(pusher.first_damage(), "");
    }
    Report();
  }
  void Report() const {
    std::cout << counts.acknowledged << " pushes acknowledged, " << counts.failed << " failed, "
              << counts.broken << " images broken, " << deleted << " blobs deleted meanwhile\n";
  }

  void RunUndisturbed() {
    StartRegistry();
    StartGuard({"--window", "3s"});
    Push(
        guard->address(), [&] { return counts.acknowledged >= goal && deleted > 0; },
        [&](uint64_t /*run*/) {
          const Outcome outcome = Execute(CollectCommand(Options()), As());
          ASSERT_TRUE(Prints(outcome));
          CountDeleted(outcome);
        },
        [] { std::this_thread::sleep_for(100ms); });
    for (const Pusher& pusher : pushers) EXPECT_EQ(pusher.first_failure(), "");
    ExpectEveryImageWholeAndNoGarbage();
  }

  void RunDisturbed() {
    // Most of this test's time goes by while some party is frozen.
    if (IsSoak()) goal /= 4;
    StartRegistry();
    StartGuard({"--window", "200ms", "--timeout", "2s"});
    std::mt19937 random(5);
    uint64_t blows = 0;
    // The longest freezes outlast a lease, and a collector's run.
    const auto freeze = [](const Process& process, std::mt19937& dice) {
      kill(process.pid(), SIGSTOP);
      std::this_thread::sleep_for(std::chrono::milliseconds(dice() % 4500));
      kill(process.pid(), SIGCONT);
    };
    const auto collect = [&, dice = std::mt19937(6)](uint64_t run) mutable {
      Process collector(CollectCommand(Options()), As());
      std::this_thread::sleep_for(std::chrono::milliseconds(dice() % 1200));
      if (run % 4 == 3 && collector.IsRunning()) freeze(collector, dice);
      CountDeleted(run % 7 == 2 ? collector.Stop(SIGKILL) : collector.Wait());
    };
    const auto disturb = [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(1000 + (random() % 4000)));
      switch (blows++ % 4) {
        case 0:
          return guard->Start();
        case 1:
          return freeze(server->process(), random);
        case 2:
          return freeze(guard->process(), random);
        default:
          server->process().Stop(SIGKILL);
          return server->Start();
      }
    };
    Push(
        guard->address(), [&] { return counts.acknowledged >= goal && blows >= 4 && deleted > 0; },
        collect, disturb);
    ExpectEveryImageWholeAndNoGarbage();
  }

  uint64_t goal = IsSoak() ? 2000 : 25;
  PushCounts counts;
  std::atomic<uint64_t> deleted = 0;
  std::list<Pusher> pushers;
};

TEST_F(RegistrySoak, InAFolderNoPushFailsAndNoImageBreaks) { RunUndisturbed(); }

TEST_F(RegistrySoak, InABucketNoPushFailsAndNoImageBreaks) {
  UseBucket();
  RunUndisturbed();
}

TEST_F(RegistrySoak, InAFolderNoImageBreaksWhileEachPartyIsKilledAndFrozen) { RunDisturbed(); }

TEST_F(RegistrySoak, InABucketNoImageBreaksWhileEachPartyIsKilledAndFrozen) {
  UseBucket();
  RunDisturbed();
}

TEST_F(RegistrySoak, TheRegistrysOwnCollectorBreaksImages) {
  StartRegistry();
  const uint64_t most = IsSoak() ? 500 : 300;
  Push(
      registry->address(),
      [&] {
        return counts.acknowledged + counts.failed >= most || (counts.broken > 0 && !IsSoak());
      },
      [&](uint64_t /*run*/) {
        Execute({"docker-registry", "garbage-collect", registry->settings_file()});
        std::this_thread::sleep_for(200ms);
      },
      [] { std::this_thread::sleep_for(100ms); });
  Report();
  EXPECT_GT(counts.broken, 0);
}

}  // namespace
}  // namespace artifact_bloom
