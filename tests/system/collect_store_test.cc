#include "tests/system/store_fixture.h"

// `collect --store`: the grace, the guards, the marker and the audit.

namespace artifact_bloom {
namespace {

using CollectStore = WithStore;

TEST_F(CollectStore, DeletesOnlyWhatWasRetiredAGraceAgoAndShowsThatInTheStatus) {
  Put("5");
  const Outcome first = Collect({"--max-removal", "60"});
  EXPECT_TRUE(Prints(first, "retired 3, revived 0, deleted 0"));
  EXPECT_THAT(first.err, HasSubstr("retired digests that wait: 3"));
  EXPECT_EQ(State(), "012/012345");
  LetPass("23 hours 50 minutes");
  EXPECT_TRUE(Prints(Collect(), "deleted 0"));
  LetPass("10 minutes");
  EXPECT_TRUE(Prints(Collect({"--json"}), R"("retired":0,"revived":0,"deleted":3,"lost":0)"));
  EXPECT_EQ(State(), "012/012");

  EXPECT_TRUE(Prints(server.Cli({"status"}), "3 deleted in all"));
  EXPECT_EQ(server.Metric("collection_deleted_count_total"), 3);
  EXPECT_GT(server.Metric("collection_last_success_timestamp_seconds"), 0);
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
  // Only the blobs and the marker are left, and other readers of the store pass over that.
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(chunks)), 4);
  EXPECT_TRUE(Prints(server.Cli({"diff", "--from", chunks, "--hash"})));
}

TEST_F(CollectStore, ARightRunWithinTheGraceUndoesAWrongOneAlsoWithNoOtherGarbage) {
  Refer("012");
  ASSERT_TRUE(Prints(Collect(), "retired 2"));
  Refer("01234");
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 2, deleted 0"));
  LetPass("2 days");
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 0, deleted 0"));
  EXPECT_EQ(State(), "01234/01234");
}

TEST_F(CollectStore, AWriterWithoutALeaseMayWriteItsManifestWithinTheGrace) {
  const int http_port = FreePort();
  const int redis_port = FreePort();
  Serve(
      {"--http-listen", LoopbackAddress(http_port), "--redis-listen", LoopbackAddress(redis_port)});
  Upload("5678");
  Refer("01278");
  EXPECT_TRUE(Prints(server.Cli({"check", "--missing", Sample("a", 3).Hex()})));
  EXPECT_EQ(HttpGet(Cat("http://", LoopbackAddress(http_port), "/v1/catalogs/default/digests/",
                        Sample("a", 4).Hex()))
                .status,
            200);
  EXPECT_EQ(MustExecute(
                {"redis-cli", "-p", Cat(redis_port), "SISMEMBER", "default", Sample("a", 5).Hex()}),
            "1\n");
  for (int run = 0; run < 2; ++run) ASSERT_TRUE(Prints(Collect(), "deleted 0"));
  Refer("345", "late");
  LetPass("25 hours");
  EXPECT_TRUE(Prints(Collect(), "revived 3, deleted 1"));
  EXPECT_EQ(State(), "01234578/01234578");
}

TEST_F(CollectStore, RefusesACatalogThatIsNotTheStoresWhateverTheOptions) {
  ASSERT_TRUE(Prints(server.Cli({"catalog", "create", "other"})));
  const Strings with_commands = {"--stored-command", "ls " + chunks, "--delete-command", remove};
  const Strings with_store = store;
  for (const char* referenced : {"01234", "0"}) {
    Refer(referenced);
    for (const Strings& way : {with_commands, with_store, with_store + Strings{"--adopt"}}) {
      store = way;
      EXPECT_TRUE(Refuses(CollectAtOnce({"--catalog", "other", "--force"}), "knows only 0 of the"));
    }
  }
  EXPECT_FALSE(std::filesystem::exists(marker));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));

  // Once the store has a marker, even a catalog that knows all of its blobs is refused.
  store = with_store;
  Refer("012");
  ASSERT_TRUE(Prints(Collect()));
  ASSERT_TRUE(IsOk(ApiFor(server, "other").Update(Pick("01234"))));
  EXPECT_TRUE(
      Refuses(CollectAtOnce({"--catalog", "other", "--force"}), "belongs to catalog default"));
  EXPECT_TRUE(Refuses(Collect({"--catalog", "other", "--dry-run"}), "belongs to catalog default"));
  EXPECT_EQ(State(), "012/01234");
}

TEST_F(CollectStore, RefusesAMarkerThatIsMissingOldOrDamagedUntilTheStoreIsAdopted) {
  ASSERT_TRUE(Prints(Collect()));
  const std::string of_a_copy = ReadFile(marker);
  ASSERT_TRUE(Prints(Collect()));
  LetPass("2 days");
  for (const auto& [content, cause] :
       {std::pair(of_a_copy, "a copy of the store"), {"\xff\n", "damaged"}, {"", "is mounted"}}) {
    content.empty() ? void(std::filesystem::remove(marker)) : void(WriteFile(marker, content));
    EXPECT_TRUE(Refuses(Collect({"--force"}), cause));
    EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), cause, 1));
  }
  // Adopting starts the grace afresh, and only if there is something to adopt.
  EXPECT_TRUE(Prints(Collect({"--adopt"}), "deleted 0"));
  EXPECT_TRUE(Prints(Collect(), "deleted 0"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
  LetPass("1 day");
  EXPECT_TRUE(Prints(Collect({"--adopt"}), "deleted 2"));
}

TEST_F(CollectStore, AcceptsEitherMarkerAfterACrashWhileItWasReplaced) {
  for (const bool was_written : {false, true}) {
    ASSERT_TRUE(Prints(Collect()));
    const std::string before = ReadFile(marker);
    // The database has recorded the next token, and never hears that it was written.
    db("UPDATE artifact_bloom.collections SET next_marker_token = uuid_send(gen_random_uuid())");
    if (was_written)
      WriteFile(marker, db("SELECT artifact_bloom.marker_text(c) FROM artifact_bloom.catalogs c"));
    EXPECT_TRUE(Prints(Collect()));
    // From then on, the earlier one is no longer accepted.
    const std::string after = ReadFile(marker);
    WriteFile(marker, before);
    EXPECT_TRUE(Refuses(Collect(), "not the last"));
    WriteFile(marker, after);
  }
}

TEST_F(CollectStore, LimitsTheShareOfTheCatalogAndOfTheStoreAcrossRunsAndStillRevives) {
  Put("56");
  EXPECT_TRUE(Refuses(Collect(), "4 of the store's 7 blobs, more than 50%"));
  EXPECT_FALSE(std::filesystem::exists(marker));
  for (const char digit : {'5', '6'}) std::filesystem::remove(BlobPath(digit));
  EXPECT_TRUE(Refuses(Collect({"--max-removal", "39"}), "2 of 5 digests, more than 39%"));
  ASSERT_TRUE(Prints(Collect(), "retired 2"));

  // Together with the one that still waits, these are too many.
  LetPass("2 days");
  Refer("03");
  EXPECT_TRUE(Refuses(Collect(), "3 of 5 digests"));
  EXPECT_EQ(State(), "0123/01234");
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "was refused", 1));
  EXPECT_EQ(server.Metric("collection_refused"), 1);

  // What was forced once needs no force again, and does not hide a later mistake.
  EXPECT_TRUE(Prints(Collect({"--force"}), "retired 2, revived 0, deleted 1"));
  Refer("");
  EXPECT_TRUE(Refuses(Collect(), "is empty"));
  Refer("03");
  LetPass("1 day");
  EXPECT_TRUE(Prints(Collect(), "deleted 2"));
  EXPECT_EQ(State(), "03/03");
}

TEST_F(CollectStore, MakesAMissingBlobAbsentAndReportsItWhileItIsReferenced) {
  Refer("0123");
  for (const char digit : {'3', '4'}) std::filesystem::remove(BlobPath(digit));
  const std::string lost_line = Sample("a", 3).Text() + "\tlost\n";
  EXPECT_TRUE(Prints(Collect({"--dry-run"}), lost_line, 1));
  EXPECT_EQ(State(), "01234/012");
  for (const char* counts : {R"("lost":1,"missing":2)", R"("lost":1,"missing":0)"}) {
    EXPECT_TRUE(Prints(Collect({"--json"}), counts, 1));
    EXPECT_EQ(State(), "012/012");
    EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "1 blobs are lost", 1));
    EXPECT_EQ(server.Metric("collection_lost_digests"), 1);
  }

  // The manifest that names the other one comes weeks later. A known loss is never forgotten.
  LetPass("29 days");
  Prune();
  Refer("49", "later");
  EXPECT_TRUE(Prints(Collect({"--json"}), R"("lost":2)", 1));
  LetPass("2 days");
  Prune();
  const Outcome again = Collect();
  EXPECT_TRUE(Prints(again, lost_line, 1));
  EXPECT_THAT(again.err, HasSubstr("references that name nothing: 1"));

  // An upload mends one, even without a lease, and the other's manifest is forgotten.
  Put("3");
  ASSERT_TRUE(IsOk(api.Update(Pick("3"))));
  EXPECT_EQ(api.GetStatus().value().collection().lost_digests(), 1);
  std::filesystem::remove(manifests + "/later");
  EXPECT_TRUE(Prints(Collect()));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
}

TEST_F(CollectStore, RevivesNoBlobThatIsGoneOrEmptyAndMakesNoOtherPresent) {
  Upload("56");
  Refer("01256");
  ASSERT_TRUE(Prints(Collect(), "retired 2"));
  std::filesystem::remove(BlobPath('3'));
  WriteFile(BlobPath('4'), "");
  Put("7");
  Refer("01234567");
  const Outcome audited = Collect({"--json"});
  EXPECT_TRUE(Prints(audited, R"("revived":0,"deleted":0,"lost":2)", 1));
  EXPECT_THAT(audited.err,
              HasSubstr("not in the catalog: 1; if they are whole, 'artifact-bloom add --from'"));
  EXPECT_EQ(LiveIn(api), "01256");
}

TEST_F(CollectStore, FailsLoudlyOnAWrongLayoutAndSuggestsTheRightOne) {
  store = {"--store", chunks, "--layout", "{hex}.bin"};
  const Outcome wrong = CollectAtOnce();
  EXPECT_TRUE(Refuses(wrong, "lacks 5 of the 5 digests"));
  EXPECT_THAT(wrong.err, HasSubstr("--layout '{hex}' would take them"));
  EXPECT_EQ(State(), "01234/01234");
}

TEST_F(CollectStore, ADryRunListsTheDigestsAndChangesNothingBesideARunningCollector) {
  const std::string retired = Sample("a", 4).Text();
  Refer("0123");
  EXPECT_TRUE(Prints(Collect({"--dry-run"}), retired + "\tretire\ndry run: would retire 1"));
  EXPECT_FALSE(std::filesystem::exists(marker));
  ASSERT_TRUE(Prints(Collect()));
  LetPass("1 day");

  TestRun running;
  ASSERT_TRUE(IsOk(running.Begin(api)));
  Refer("0");
  const Outcome dry = Collect({"--dry-run", "--json"});
  ASSERT_TRUE(Prints(dry));
  EXPECT_THAT(dry.err, HasSubstr("would be refused"));
  const auto json = nlohmann::json::parse(dry.out);
  EXPECT_EQ(Cat(json["retired"].dump(), json["garbage"].dump(), json["deleted"].dump()), "331");
  ASSERT_EQ(json["digests"].size(), 4);
  EXPECT_EQ(json["digests"][0], nlohmann::json({{"digest", retired}, {"verdict", "delete"}}));
  EXPECT_EQ(State(), "0123/01234");
  EXPECT_TRUE(IsOk(running.List(api, Pick("0123"))));
}

TEST_F(CollectStore, LeavesAloneStraysLinkedFoldersNestedStoresAndReferences) {
  const auto hex = [](int i) { return Sample("a", i).Hex(); };
  const Strings untouched = {WriteFile(BlobPath('3') + ".part", "a"),
                             WriteFile(chunks + "/.snapshot/" + hex(3), "a:3"),
                             WriteFile(folder / ("elsewhere/" + hex(5)), "a:5"),
                             WriteFile(chunks + "/nested/" + hex(6), "a:6"),
                             WriteFile(chunks + "/nested/.artifact-bloom-store", "another"),
                             WriteFile(chunks + "/lists/" + hex(7), hex(0)),
                             WriteFile(chunks + "/old/" + hex(8), hex(1))};
  std::filesystem::create_directory_symlink(folder / "elsewhere", chunks + "/linked");
  std::filesystem::create_symlink(untouched.back(), manifests + "/newest");
  // A blob goes from every place, however its name is spelt.
  const std::string copy = WriteFile(chunks + "/old/" + absl::AsciiStrToUpper(hex(4)), "a:4");

  const Outcome collected =
      CollectAtOnce({"--layout", "*/{hex}", "--references", chunks + "/lists"});
  EXPECT_TRUE(Prints(collected, "retired 2, revived 0, deleted 2"));
  EXPECT_THAT(collected.err, HasSubstr("stray files in the store: 1"));
  EXPECT_THAT(collected.err, HasSubstr("behind a symbolic link: 1"));
  for (const std::string& path : untouched) EXPECT_TRUE(std::filesystem::exists(path)) << path;
  EXPECT_FALSE(std::filesystem::exists(copy));
  EXPECT_EQ(State(), "012/012");
}

TEST_F(CollectStore, NamesWhatIsWrongWithItsOptions) {
  const Strings here = store + references;
  for (const auto& [options, cause] : std::vector<std::pair<Strings, const char*>>{
           {store, "either --references or"},
           {references, "give --store or --delete-command"},
           {references + Strings{"--store", chunks}, "needs --layout"},
           {here + Strings{"--delete-command", "true"}, "takes the place of"},
           {here + Strings{"--references", folder.path()}, "the store is within --references"},
           {here + Strings{"--references", folder / "none"}, "cannot open"},
           {here + Strings{"--references", "/dev/null"}, "a second time"},
           {here + Strings{"--grace", "soon"}, "not a duration"},
           {references + Strings{"--delete-command", "true", "--adopt"}, "need --store"}}) {
    EXPECT_TRUE(Refuses(server.Cli(Strings{"collect"} + options), cause));
  }
}

}  // namespace

}  // namespace artifact_bloom
