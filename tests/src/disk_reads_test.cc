#include "tests/src/service_fixture.h"
#include "tests/src/sorted_sets.h"

namespace artifact_bloom {
namespace {

// A catalog of 1,000 digests, on a server that has memory for 100.
class DiskReads : public ServiceFixture {
 protected:
  DiskReads() {
    has_snapshot_folder_ = true;
    options_.max_cache_bytes = CacheBudget::BytesToHold(100);
    db_.Write(Samples("a", 1000));
  }

  std::shared_ptr<const Snapshot> snapshot() { return coordinator().Report().snapshot; }
  SavedFile saved() { return snapshot()->saved.value_or(SavedFile{}); }
  bool FileReaches(uint64_t version) {
    return ConfirmedAfterSomeTime([&] {
      const auto current = snapshot();
      return current != nullptr && current->has_set_in_file() && !current->exact->is_damaged() &&
             current->saved->revision.version == version;
    });
  }
  size_t CountLatest(uint64_t count) { return CountPresent(Samples("a", count), {Mode::kLatest}); }
  void Restart() {
    services_.reset();
    StartFiltered();
  }
};

TEST_F(DiskReads, SettleEveryMaybeAtTheHeadWithoutALookup) {
  StartFiltered();
  const Revision head = db_.Write(Samples("a", 10, 1000), Samples("a", 20));
  EXPECT_EQ(CountLatest(1100), 990);
  EXPECT_EQ(std::tuple(+db_.lookups, +coordinator().counters().file_hits,
                       +coordinator().counters().false_positives),
            std::tuple(0, 1010, 20));
  // The file says nothing of older versions, and the database still confirms a named commit id.
  EXPECT_EQ(CountPresent(Samples("a", 30), {Mode::kAtVersion, 1}), 30);
  db_.RestoreTo(1);
  db_.Write(Pick(""), Samples("a", 1, 500));
  EXPECT_TRUE(FailsWith(Ask(Samples("a", 1, 500), {Mode::kAtLeastVersion, 2, head.commit_id}),
                        StatusCode::kFailedPrecondition));
}

TEST_F(DiskReads, ChangesAreMergedByCountAndByAgeSoThatARestartNeedsNoScan) {
  options_.compaction_threshold = 50;
  StartFiltered();
  db_.Write(Samples("a", 30, 1000), Samples("a", 30));
  ASSERT_TRUE(FileReaches(2));
  db_.Write(Pick("0"));
  EXPECT_EQ(CountLatest(1100), 1001);
  EXPECT_EQ(saved().changes_since, 1);
  clock_.skipped = clock_.skipped.load() + (kDefaultRetention / 4);
  ASSERT_TRUE(FileReaches(3));
  db_.Write({}, Pick("0"));
  Restart();
  EXPECT_EQ(CountLatest(1100), 1000);
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups, +coordinator().counters().load_failures),
            std::tuple(1, 0, 0));
}

TEST_F(DiskReads, AFilterThatFillsUpIsRebuiltFromTheFile) {
  options_.filter.expected_items = 0;
  StartFiltered();
  db_.Write(Samples("a", 900, 1000));
  ASSERT_TRUE(FileReaches(2));
  EXPECT_EQ(snapshot()->base->info().spec.expected_items, 2900);
  EXPECT_EQ(db_.scans_begun, 1);
}

TEST_F(DiskReads, ACatalogMovesIntoMemoryAndOutAgainWithoutAScan) {
  StartFiltered();
  db_.Write({}, Samples("a", 950));
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] { return snapshot()->has_set_in_memory(); }));
  EXPECT_EQ(CountLatest(1000), 50);
  EXPECT_EQ(coordinator().counters().file_hits, 0);
  db_.Write(Samples("a", 500));
  EXPECT_EQ(CountLatest(1000), 550);
  ASSERT_TRUE(FileReaches(3));
  EXPECT_EQ(CountLatest(1000), 550);
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups), std::tuple(1, 0));
}

TEST_F(DiskReads, DamageCostsAScanAndNoAnswer) {
  StartFiltered();
  archive_.digest_file()->Change([](std::string& bytes) { bytes[5000] ^= 1; });
  EXPECT_EQ(CountLatest(1100), 1000);
  ASSERT_TRUE(FileReaches(1));
  db_.lookups = 0;
  EXPECT_EQ(CountLatest(1100), 1000);
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups), std::tuple(2, 0));
}

TEST_F(DiskReads, AFileOfALostHistoryIsNeverUsed) {
  db_.Write(Pick(""), Pick("0"));
  StartFiltered();
  services_.reset();
  db_.RestoreTo(1);
  db_.Write(Pick(""), Pick("1"));
  db_.scans_wait = true;
  Start();
  ASSERT_TRUE(AfterSomeTime([&] { return db_.scans_begun == 2; }));
  EXPECT_EQ(DigitsOf(Ask(Pick("012")).value().exists), "02");
  db_.scans_wait = false;
  ASSERT_TRUE(FileReaches(2));
  EXPECT_EQ(DigitsOf(Ask(Pick("012")).value().exists), "02");
}

TEST_F(DiskReads, AFullDiskKeepsTheOldFileInUseUntilThereIsRoom) {
  options_.compaction_threshold = 50;
  StartFiltered();
  archive_.is_full = true;
  db_.Write({}, Samples("a", 60));
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] { return !coordinator().Report().problem.ok(); }));
  EXPECT_THAT(Cat(coordinator().Report().problem), HasSubstr("the disk is full"));
  EXPECT_EQ(CountLatest(1000), 940);
  archive_.is_full = false;
  ASSERT_TRUE(FileReaches(2));
  EXPECT_TRUE(ConfirmedAfterSomeTime([&] { return coordinator().Report().problem.ok(); }));
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups), std::tuple(1, 0));
}

TEST_F(DiskReads, AHungFileDelaysNoOtherCatalogAndItsOwnReadsTurnToTheDatabase) {
  db_.Create("other");
  db_.Write(Samples("a", 1000), {}, "other");
  StartFiltered();
  ASSERT_TRUE(Eventually([&] { return coordinator("other").Report().is_filtering; }));
  const auto file = archive_.digest_file();
  file->reads = 0;
  file->reads_wait = true;
  std::list<std::future<StatusOr<Answers>>> stuck;
  for (int i = 0; i < 50; ++i) stuck.push_back(Begin(Pick("0")));
  ASSERT_TRUE(Eventually([&] { return file->reads == 4; }));
  EXPECT_EQ(DigitsOf(Begin(Pick("01"), {Mode::kLatest}, {}, "other").get().value().exists), "01");
  EXPECT_EQ(coordinator("other").counters().file_hits, 2);
  clock_.skipped = 2s;
  EXPECT_EQ(CountLatest(10), 10);
  EXPECT_EQ(file->reads, 4);
  file->reads_wait = false;
  for (auto& answers : stuck) EXPECT_EQ(DigitsOf(answers.get().value().exists), "0");
}

TEST_F(DiskReads, AFewDigestsAreSettledAtOnceOnlyIfThePageCacheHasThemAll) {
  StartFiltered();
  const std::vector<Digest> members = Sorted(Samples("a", 1000));
  const auto file = archive_.digest_file();
  file->cached_bytes = 4096;
  file->reads_wait = true;
  auto warm = Begin({{members[0], members[50]}});
  auto cold = Begin({{members[0], members[999]}});
  EXPECT_EQ(warm.wait_for(0s), std::future_status::ready);
  EXPECT_EQ(cold.wait_for(0s), std::future_status::timeout);
  file->reads_wait = false;
  for (auto* answers : {&warm, &cold}) EXPECT_EQ(DigitsOf(answers->get().value().exists), "01");
  EXPECT_EQ(std::tuple(+db_.lookups, +coordinator().counters().file_hits), std::tuple(0, 4));
}

TEST_F(DiskReads, ASetThatOutgrowsMemoryWhileTheDiskIsFullLeavesItAllTheSame) {
  db_.Write({}, Samples("a", 950));
  StartFiltered();
  ASSERT_TRUE(snapshot()->has_set_in_memory());
  archive_.is_full = true;
  db_.Write(Samples("a", 500));
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] { return snapshot()->exact == nullptr; }));
  EXPECT_EQ(CountLatest(1000), 550);
  archive_.is_full = false;
  EXPECT_TRUE(FileReaches(3));
}

TEST_F(DiskReads, ARestartMovesASetThatFitsIntoMemoryAndLeavesItsFileAlone) {
  db_.Write({}, Samples("a", 950));
  StartFiltered();
  const auto file = archive_.digest_file();
  Restart();
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] { return snapshot()->has_set_in_memory(); }));
  EXPECT_EQ(CountLatest(1000), 50);
  EXPECT_EQ(archive_.digest_file(), file);
  EXPECT_EQ(saved().revision.version, 2);
  EXPECT_EQ(db_.scans_begun, 1);
}

}  // namespace
}  // namespace artifact_bloom
