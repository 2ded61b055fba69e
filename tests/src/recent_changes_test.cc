#include "src/service/history/recent_changes.h"

#include "tests/support/fake_database.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

class SharedWatches : public testing::Test {
 protected:
  std::vector<VersionPart> Read(const Revision& since, TimePoint began = kLongAgo) {
    const auto query = [&] {
      ++queries_;
      return db_.ListChanges({"default", since, std::nullopt, 100}, {});
    };
    return recent_.Read({since, began, next_change_.get_token(), 100}, query).value();
  }
  Revision Write(std::span<const Digest> added) {
    const Revision head = db_.Write(added);
    std::exchange(next_change_, {}).request_stop();
    return head;
  }

  FakeDatabase db_;
  RecentChanges recent_{Clock::Real()};
  std::stop_source next_change_;
  std::atomic<int> queries_ = 0;
};

TEST_F(SharedWatches, MakeOneQueryForEachVersionHoweverManyThereAre) {
  const Revision first = Write(Pick("0"));
  Revision head = first;
  for (int version = 0; version < 10; ++version) {
    const Revision since = std::exchange(head, Write(Samples("b", 1, version)));
    std::list<std::jthread> watchers;
    for (int i = 0; i < 8; ++i) {
      watchers.emplace_back([&] {
        EXPECT_EQ(Read(since).at(0).added, Samples("b", 1, version));
        EXPECT_TRUE(Read(head).empty());
      });
    }
  }
  EXPECT_EQ(Read(first).size(), 10);
  EXPECT_EQ(queries_, 10);
}

TEST_F(SharedWatches, GiveANewWatcherNothingFromBeforeItBegan) {
  const Revision kept = Write(Pick("0"));
  Write(Pick("1"));
  ASSERT_EQ(Read(kept).at(0).added, Pick("1"));
  db_.RestoreTo(kept.version);
  db_.Write(Pick("2"));
  EXPECT_EQ(Read(kept, Clock::Real().Now()).at(0).added, Pick("2"));
}

TEST_F(SharedWatches, DoNotTakeAPartOfAVersionForTheWhole) {
  const Revision since = Write(Pick("0"));
  Write(Samples("large", 150));
  for (int i = 1; i <= 2; ++i) {
    EXPECT_EQ(Read(since).at(0).added.size(), 100);
    EXPECT_EQ(queries_, i);
  }
}

}  // namespace
}  // namespace artifact_bloom
