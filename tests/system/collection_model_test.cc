#include "tests/system/collection_model.h"

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class CollectionRules : public System {
 public:
  static constexpr uint64_t kSeed = 20'261'229;

  CollectionModel MakeModel(Misconduct misconduct, uint64_t seed = kSeed) {
    return {db, {ServeWithoutPolling().api(), ServeWithoutPolling().api()}, misconduct, seed};
  }
};

// Invariant 10 of docs/architecture.md.
TEST_F(CollectionRules, TogetherLoseNothing) {
  CollectionModel model = MakeModel(Misconduct::kNone);
  EXPECT_EQ(model.Run(IsSoak() ? 300'000 : 8000), "");
  for (const char* event :
       {"uploads acknowledged", "uploads skipped", "adds that met a claim", "blobs put again",
        "leases lost", "blobs deleted", "digests revived", "plain adds", "plain adds refused",
        "replaces", "calls sent again", "collectors crashed", "restores", "late deletes",
        "leases refused after a restore"}) {
    const uint64_t count = model.events().contains(event) ? model.events().at(event) : 0;
    std::cout << event << ": " << count << '\n';
    EXPECT_GT(count, 2) << event;
  }
}

struct Breach {
  const char* name;
  Misconduct misconduct = Misconduct::kNone;
  // Or else: a function of the schema, a piece of its text, and what takes its place.
  std::array<const char*, 3> change{};
  const char* fault = "lost a blob";
  Disturbances disturbances = Disturbances::kNone;
};

const std::vector<Breach> kBreaches = {
    {"Rule1VersionAfterTheLease", Misconduct::kReadsVersionBeforeOpening},
    {"Rule2ReadsFromThatVersionOn", Misconduct::kReadsOlderVersions},
    {.name = "Rule3WaitForLeases",
     .change = {"check_leases", "last_retirement < c.last_retirement", "false"}},
    {"Rule4ListAfterTheWait", Misconduct::kListsBeforeTheWait},
    {.name = "Rule5AnAddCancels", .change = {"commit_heads", "c.retired_count > 0", "false"}},
    {.name = "Rule6NoAddWhileClaimed",
     .change = {"blocked_additions", "c.claimed_count > 0", "false"}},
    {.name = "Rule7NoAddAcrossADeletion",
     .change = {"screen_leased_add", "asked, l.last_deletion)", "asked, c.last_deletion)"}},
    {.name = "Rule8CloseReportsRevocation",
     .change = {"close_lease", "RETURN cause", "RETURN NULL"},
     .disturbances = Disturbances::kAll},
    {.name = "Rule9ClaimsOutliveTheirRun",
     .change = {"begin_collection", "PERFORM pg_advisory_xact_lock(1094862389, c.id);",
                "PERFORM artifact_bloom.count_garbage(c, 0, -c.claimed_count); "
                "DELETE FROM artifact_bloom.garbage WHERE is_claimed;"},
     .disturbances = Disturbances::kAll},
    {.name = "NoPlainAddAfterADeletion",
     .change = {"check_plain_add", "asked, NULL)", "asked, c.last_deletion)"},
     .disturbances = Disturbances::kAll},
    {.name = "ClaimsAreHeldWhileADeleteMayLand",
     .misconduct = Misconduct::kTakesOverWhileADeleteIsUnderWay,
     .disturbances = Disturbances::kAll},
    {.name = "WriteIds",
     .misconduct = Misconduct::kSendsNoWriteIds,
     .fault = "took effect twice",
     .disturbances = Disturbances::kAll}};

class CollectionRule : public CollectionRules, public testing::WithParamInterface<Breach> {};

TEST_P(CollectionRule, IsNeeded) {
  const Breach& breach = GetParam();
  if (const auto [function, piece, replacement] = breach.change; function != nullptr) {
    const std::string text = Cat("pg_get_functiondef('artifact_bloom.", function, "'::regproc)");
    ASSERT_NE(db(Cat("SELECT strpos(", text, ", '", piece, "')")), "0");
    db(db(Cat("SELECT replace(", text, ", '", piece, "', '", replacement, "')")));
  }
  const std::string fault = MakeModel(breach.misconduct).Run(50'000, breach.disturbances);
  std::cout << fault << '\n';
  EXPECT_THAT(fault, HasSubstr(breach.fault));
}

INSTANTIATE_TEST_SUITE_P(Breaking, CollectionRule, testing::ValuesIn(kBreaches),
                         [](const auto& test) { return test.param.name; });

}  // namespace

}  // namespace artifact_bloom
