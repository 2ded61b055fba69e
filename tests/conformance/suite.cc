#include "tests/conformance/backend.h"

namespace artifact_bloom {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

class CollectingSink final : public ScanSink {
 public:
  Status Begin(const Revision& at, uint64_t count) override {
    totals = {at, count};
    return OkStatus();
  }
  Status Add(std::span<const Digest> some) override {
    digests.insert(digests.end(), some.begin(), some.end());
    return OkStatus();
  }

  Totals totals;
  std::vector<Digest> digests;
};

TEST_P(Conformance, ALookupReadsAnyRetainedVersionOfItsOwnCatalog) {
  const Revision first = Write(Pick("012")).revision;
  const Revision second = Write(Pick("3"), Pick("0")).revision;
  EXPECT_EQ(Live(), "123");
  EXPECT_EQ(Live({"default", second, 1}), "012");
  EXPECT_EQ(Live({"default", first, 1, 1, first.commit_id}), "012");
  EXPECT_EQ(Live({"other"}), "");
  EXPECT_THAT(Live({"none"}), HasSubstr("NOT_FOUND"));
  EXPECT_THAT(Live({.catalog = "default", .named_version = 3}), HasSubstr("beyond the head"));
  EXPECT_THAT(Live({"default", {}, 1, 1, second.commit_id}), HasSubstr("another commit id"));
  EXPECT_TRUE(
      HasCause(db.lookup.Lookup({"default", Revision{1, second.commit_id}, 1}, {}, {}).status(),
               Cause::kLostHistory));
}

TEST_P(Conformance, StatesAreOfTheCatalogsAskedFor) {
  const Totals head = Write(Pick("01"));
  EXPECT_EQ(db.heads.ReadStates(std::nullopt).value().size(), 2);
  const auto states =
      db.heads.ReadStates(std::vector<std::string>{"default", "null", "none"}).value();
  ASSERT_EQ(states.size(), 1);
  EXPECT_EQ(states[0].head.revision, head.revision);
  EXPECT_EQ(states[0].head.live_count, 2);
  EXPECT_FALSE(states[0].attachment.has_value());
  EXPECT_NE(states[0].head.identity, db.writer.ReadState("other").value().head.identity);
}

// Invariant 1 of docs/architecture.md.
TEST_P(Conformance, EachUpdateOfAGroupHasItsOwnVersionAndCounts) {
  const std::array lists = {Pick("011"), Pick("1"), Pick("09"), Pick("02")};
  const GroupResult applied =
      db.writer
          .Apply("default",
                 {{{lists[0], {}}, {lists[1], {}}, {{}, lists[2]}, {lists[3], lists[1]}}},
                 Timeouts::kShort, {})
          .value();
  const auto digits_of = [](const std::vector<Digest>& digests) {
    std::string digits;
    for (const char digit : std::string_view("0123456789")) {
      if (std::ranges::count(digests, Pick({&digit, 1})[0]) > 0) digits += digit;
    }
    return digits;
  };
  std::string seen;
  for (const WriteResult& result : applied.results) {
    seen += Cat(result.revision.version, ":+", digits_of(result.added_digests), "-",
                digits_of(result.removed_digests), "=",
                Live({"default", result.revision, result.revision.version}), " ");
  }
  EXPECT_EQ(seen, "1:+01-=01 1:+-=01 2:+-0=1 3:+02-1=02 ");
  EXPECT_EQ(std::tuple(applied.since.version, applied.end.added_total, applied.no_op_count),
            std::tuple(0, 4, 1));
  EXPECT_NE(applied.results[2].revision.commit_id, applied.results[3].revision.commit_id);
}

// Invariant 7 of docs/architecture.md.
TEST_P(Conformance, AWriteThatMayNotCommitChangesNothing) {
  const auto refuse = [] { return Unauthenticated("revoked"); };
  const std::vector<Digest> digests = Pick("0");
  EXPECT_TRUE(FailsWith(db.writer.Apply("default", {{{digests, {}}}, refuse}, Timeouts::kShort, {}),
                        StatusCode::kUnauthenticated));
  ASSERT_TRUE(IsOk(db.writer.Stage({"default", 1}, digests, {})));
  EXPECT_TRUE(FailsWith(db.writer.Commit({"default", 1}, {1, 1s, refuse}, {}),
                        StatusCode::kUnauthenticated));
  db.writer.Discard({"default", 1});
  EXPECT_TRUE(FailsWith(db.writer.Commit({"default", 1}, {1, 1s}, {}), StatusCode::kUnavailable,
                        "lost staged"));
  EXPECT_EQ(Live(), "");
}

TEST_P(Conformance, ALockedCatalogRefusesQuicklyAndShowsItsHolder) {
  backend->SetLocked(true);
  const std::vector<Digest> digests = Pick("0");
  EXPECT_TRUE(HasCause(db.writer.Apply("default", {{{digests, {}}}}, Timeouts::kShort, {}).status(),
                       Cause::kLocked));
  EXPECT_TRUE(IsOk(db.writer.Apply("other", {{{digests, {}}}}, Timeouts::kLong, {})));
  const std::vector<LockHolder> holders = db.admin.ReadLockHolders({}).value();
  ASSERT_EQ(holders.size(), 1);
  EXPECT_EQ(holders[0].catalog, "default");
  EXPECT_THAT(holders[0].description, HasSubstr("process "));
  backend->SetLocked(false);
  EXPECT_THAT(db.admin.ReadLockHolders({}).value(), IsEmpty());
}

TEST_P(Conformance, ChangesTellAddedRemovedAndBothApart) {
  const Revision since = Write(Pick("012")).revision;
  Write(Pick("34"), Pick("01"));
  const Totals until = Write(Pick("1"), Pick("3"));
  const Revision head = Write(Pick("5"), Pick("4")).revision;
  const Changes changes =
      db.change_log.ReadChanges("default", {since, until.revision, 3, 3}, {}).value();
  EXPECT_EQ(std::tuple(changes.end.revision, changes.end.live_count),
            std::tuple(until.revision, 3));
  EXPECT_THAT(changes.added, UnorderedElementsAreArray(Pick("14")));
  EXPECT_THAT(changes.added_then_removed, UnorderedElementsAreArray(Pick("3")));
  EXPECT_THAT(changes.removed, testing::Optional(UnorderedElementsAreArray(Pick("01"))));

  const Changes to_head = db.change_log.ReadChanges("default", {since, {}, 4, 3}, {}).value();
  EXPECT_EQ(to_head.end.revision, head);
  EXPECT_EQ(to_head.removed, std::nullopt);
  EXPECT_TRUE(HasCause(db.change_log.ReadChanges("default", {since, {}, 3, 9}, {}).status(),
                       Cause::kTooManyChanges));
  for (const ChangeRange& foreign : {ChangeRange{{1, head.commit_id}, {}, 9},
                                     {since, Revision{2, head.commit_id}, 9},
                                     {head, since, 9}}) {
    EXPECT_TRUE(
        HasCause(db.change_log.ReadChanges("default", foreign, {}).status(), Cause::kLostHistory));
  }
}

TEST_P(Conformance, AScanGivesTheLiveDigestsOfOneRevision) {
  Write(Pick("0123"));
  const Totals head = Write({}, Pick("1"));
  CollectingSink sink;
  ASSERT_TRUE(IsOk(db.change_log.Scan("default", sink, {})));
  EXPECT_EQ(std::tuple(sink.totals.revision, sink.totals.live_count), std::tuple(head.revision, 3));
  EXPECT_THAT(sink.digests, UnorderedElementsAreArray(Pick("023")));
}

TEST_P(Conformance, PruningForgetsSupersededVersionsAndNeverTheHead) {
  const Revision old = Write(Pick("01")).revision;
  Write({}, Pick("0"));
  ASSERT_TRUE(IsOk(db.admin.Prune(1h, {})));
  EXPECT_EQ(Live({"default", {}, 1}), "01");
  ASSERT_TRUE(IsOk(db.admin.Prune(0s, {})));
  EXPECT_THAT(Live({"default", {}, 1}), HasSubstr("OUT_OF_RANGE"));
  EXPECT_EQ(Live(), "1");
  EXPECT_TRUE(HasCause(db.change_log.ReadChanges("default", {old, {}, 9}, {}).status(),
                       Cause::kLostHistory));
  EXPECT_TRUE(FailsWith(Import({.mode = ImportMode::kReplace, .base = {old}}, Pick("1")),
                        StatusCode::kOutOfRange));
}

TEST_P(Conformance, AnImportIsOneVersionWithItsCounts) {
  Write(Pick("0"));
  EXPECT_EQ(Import({}, Pick("01122")).value().added, 2);
  const WriteResult removed = Import({.mode = ImportMode::kRemove}, Pick("119")).value();
  EXPECT_EQ(std::tuple(removed.revision.version, removed.removed), std::tuple(3, 1));
  const WriteResult dry =
      Import({.mode = ImportMode::kReplace, .base = Base(), .dry_run = true}, Pick("5")).value();
  EXPECT_EQ(std::tuple(dry.added, dry.removed, dry.warning.contains("--force")),
            std::tuple(1, 2, true));
  EXPECT_TRUE(FailsWith(Import({.mode = ImportMode::kReplace, .base = Base()}, Pick("5")),
                        StatusCode::kFailedPrecondition, "--force"));
  EXPECT_EQ(Live(), "02");
}

// Invariant 8 of docs/architecture.md.
TEST_P(Conformance, AReplaceUndoesNoLaterWriteEvenOneThatChangedNothing) {
  Write(Pick("012345"));
  // These two came before the listing, which overrules them.
  Write(Pick("3"), Pick("6"));
  const ReplaceBase base = Base();
  Write(Pick("0"), Pick("7"));
  ASSERT_TRUE(IsOk(Import({}, Pick("1"))));
  ASSERT_TRUE(IsOk(Import({.mode = ImportMode::kRemove}, Pick("8"))));
  EXPECT_EQ(Base().revision, base.revision);
  Write(Pick("9"), Pick("4"));
  ASSERT_TRUE(
      IsOk(Import({.mode = ImportMode::kReplace, .base = base, .force = true}, Pick("45678"))));
  EXPECT_EQ(Live(), "01569");
}

TEST_P(Conformance, AReplaceWithOnlyAVersionSparesEveryNoOpWriteAtThatVersion) {
  Write(Pick("01"));
  Write(Pick("123"));
  Write(Pick("0"));
  ASSERT_TRUE(IsOk(
      Import({.mode = ImportMode::kReplace, .base = {Base().revision}, .force = true}, Pick("3"))));
  EXPECT_EQ(Live(), "03");
}

TEST_P(Conformance, AReplaceDoesNotUndoOneThatOvertookIt) {
  Write(Pick("012"));
  const ReplaceBase slow = Base();
  ASSERT_TRUE(IsOk(Import({.mode = ImportMode::kReplace, .base = Base()}, Pick("012"))));
  EXPECT_TRUE(FailsWith(Import({.mode = ImportMode::kReplace, .base = slow}, Pick("01")),
                        StatusCode::kFailedPrecondition, "another replace"));
  ASSERT_TRUE(IsOk(Import({.mode = ImportMode::kReplace, .base = Base()}, Pick("12"))));
  EXPECT_EQ(Live(), "12");
}

TEST_P(Conformance, AFlushTurnsTheJournalIntoOneVersion) {
  backend->Attach();
  EXPECT_EQ(AttachmentOfOther().state, AttachmentState::kFilling);
  ASSERT_TRUE(IsOk(db.attachment_store.Repair("other", {})));
  for (const Digest& digest : Pick("0012")) backend->ChangeRows(digest, 1, true);
  for (const Digest& digest : Pick("01")) backend->ChangeRows(digest, -1, true);
  const Attachment before = AttachmentOfOther();
  EXPECT_TRUE(before.state == AttachmentState::kReady && before.journal_pending &&
              before.can_maintain);
  EXPECT_EQ(Live({"other"}), "");
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(db.attachment_store.Flush("other", Timeouts::kLong, {}).value(), 1);
  EXPECT_EQ(Live({"other"}), "02");
  EXPECT_FALSE(AttachmentOfOther().journal_pending);
  EXPECT_EQ(AttachmentOfOther().flush_count, before.flush_count + 1);
  EXPECT_TRUE(FailsWith(db.writer.Apply("other", {{{}}}, Timeouts::kLong, {}),
                        StatusCode::kFailedPrecondition, "attached"));
}

TEST_P(Conformance, ADirtyCatalogIsNotFlushedButRepaired) {
  backend->Attach();
  backend->ChangeRows(Sample("a", 0), 1, true);
  ASSERT_TRUE(IsOk(db.attachment_store.Repair("other", {})));
  backend->Truncate();
  backend->ChangeRows(Sample("a", 1), 1, true);
  EXPECT_EQ(db.attachment_store.Flush("other", Timeouts::kLong, {}).value(), 1);
  EXPECT_EQ(AttachmentOfOther().state, AttachmentState::kDirty);
  EXPECT_THAT(AttachmentOfOther().dirty_reason, HasSubstr("truncated"));
  ASSERT_TRUE(IsOk(db.attachment_store.Repair("other", {})));
  EXPECT_EQ(Live({"other"}), "1");
}

TEST_P(Conformance, AnAuditCountsTheJournalAndFindsWhatBypassedIt) {
  backend->Attach();
  ASSERT_TRUE(IsOk(db.attachment_store.Repair("other", {})));
  for (const Digest& digest : Pick("001")) backend->ChangeRows(digest, 1, true);
  const AuditResult clean = db.attachment_store.Audit("other", {}).value();
  EXPECT_EQ(std::tuple(clean.sampled_rows, clean.mismatches), std::tuple(3, 0));
  for (const int count : {1, -1}) {
    backend->ChangeRows(Sample("a", 2), count, false);
    EXPECT_EQ(db.attachment_store.Audit("other", {}).value().mismatches, 1);
    EXPECT_THAT(AttachmentOfOther().dirty_reason, HasSubstr("audit"));
    ASSERT_TRUE(IsOk(db.attachment_store.Repair("other", {})));
  }
  EXPECT_EQ(Live({"other"}), "01");
}

TEST_P(Conformance, ListsAVersionPageByPage) {
  const Revision first = Write(Pick("0123456")).revision;
  Write(Pick("78"), Pick("01"));
  std::vector<Digest> expected = Pick("0123456");
  std::ranges::sort(expected);
  for (const uint64_t most : {1, 3, 100}) {
    std::vector<Digest> listed;
    for (PageRequest request{"default", first, std::nullopt, most};;
         request.after = listed.back()) {
      const LivePage page = db.history_reader.ListLive(request, {}).value();
      ASSERT_EQ(page.live_count, 7);
      ASSERT_LE(page.digests.size(), most);
      if (page.digests.empty()) break;
      std::ranges::copy(page.digests, std::back_inserter(listed));
    }
    EXPECT_TRUE(listed == expected) << most;
  }
  EXPECT_TRUE(FailsWith(db.history_reader.ListLive({"default", {1}, {}, 5}, {}),
                        StatusCode::kFailedPrecondition));
  ASSERT_TRUE(IsOk(db.admin.Prune(0s, {})));
  EXPECT_TRUE(FailsWith(db.history_reader.ListLive({"default", first, {}, 5}, {}),
                        StatusCode::kOutOfRange));
  EXPECT_TRUE(FailsWith(db.history_reader.ListChanges({"default", first, {}, 5}, {}),
                        StatusCode::kOutOfRange));
}

TEST_P(Conformance, ListsTheChangesOfAVersionInParts) {
  const Revision first = Write(Pick("012")).revision;
  const Revision second = Write(Pick("34"), Pick("01")).revision;
  const Revision head = Write(Pick("0")).revision;
  std::set<Digest> added;
  std::set<Digest> removed;
  PageRequest request{"default", first, std::nullopt, 1};
  for (int i = 0; i < 4; ++i) {
    const std::vector<VersionPart> parts = db.history_reader.ListChanges(request, {}).value();
    ASSERT_EQ(parts.size(), 1);
    const VersionPart& part = parts.front();
    EXPECT_TRUE(part.revision == second && part.change_count == 4 && !part.is_head);
    ASSERT_EQ(part.added.size() + part.removed.size(), 1);
    request.after = (part.added.empty() ? part.removed : part.added).front();
    (part.added.empty() ? removed : added).insert(*request.after);
  }
  EXPECT_TRUE(added == std::set({Sample("a", 3), Sample("a", 4)}));
  EXPECT_TRUE(removed == std::set({Sample("a", 0), Sample("a", 1)}));
  EXPECT_TRUE(db.history_reader.ListChanges({"default", second, {}, 9}, {}).value().at(0).is_head);
  EXPECT_TRUE(db.history_reader.ListChanges({"default", head, {}, 9}, {}).value().empty());
}

// Invariant 9 of docs/architecture.md.
TEST_P(Conformance, ACatalogMadeAnewTakesNoWorkThatWasMeantForTheOldOne) {
  const Revision old_head = Write(Pick("01")).revision;
  const RandomId old_identity = db.writer.ReadState("default").value().head.identity;
  EXPECT_FALSE(db.admin.Create("default", {}, {}).value());
  EXPECT_TRUE(FailsWith(db.admin.Drop("default", false, 1s, {}, "a test"),
                        StatusCode::kFailedPrecondition, "--force"));
  EXPECT_EQ(db.admin.Drop("default", true, 1s, {}, "a test").value(), 2);
  EXPECT_TRUE(FailsWith(db.admin.Drop("default", true, 1s, {}, "a test"), StatusCode::kNotFound));
  EXPECT_TRUE(db.admin.Create("default", {}, {}).value());

  Write(Pick("2"));
  EXPECT_TRUE(HasCause(db.lookup.Lookup({"default", old_head}, Pick("0"), {}).status(),
                       Cause::kLostHistory));
  const std::vector<Digest> late = Pick("3");
  EXPECT_TRUE(
      HasCause(db.writer
                   .Apply("default", {.updates = {{late}}, .catalog_identity = old_identity},
                          Timeouts::kShort, {})
                   .status(),
               Cause::kRemade));
  EXPECT_TRUE(HasCause(Import({.catalog_identity = old_identity}, late).status(), Cause::kRemade));
  EXPECT_TRUE(HasCause(
      db.lookup.Lookup({.catalog = "default", .catalog_identity = old_identity}, late, {}).status(),
      Cause::kRemade));
  const ChangeRange of_the_new_one{.since = Base().revision, .catalog_identity = old_identity};
  EXPECT_TRUE(
      HasCause(db.change_log.ReadChanges("default", of_the_new_one, {}).status(), Cause::kRemade));
  ASSERT_TRUE(IsOk(db.admin.Prune(1h, {})));
  EXPECT_EQ(Live(), "2");

  backend->Attach();
  EXPECT_TRUE(FailsWith(db.admin.Drop("other", true, 1s, {}, "a test"),
                        StatusCode::kFailedPrecondition, "attached"));
}

}  // namespace

}  // namespace artifact_bloom
