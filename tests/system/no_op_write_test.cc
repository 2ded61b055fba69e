#include "tests/system/fixture.h"

// Writes that change nothing are recorded, so that an older replace does not undo them.

namespace artifact_bloom {
namespace {

class NoOpWrites : public System {
 public:
  v1::GetBaseResponse Base() const {
    return server->Call(&v1::CatalogService::Stub::GetBase, {}).value();
  }

  const Server& server = Serve();
};

TEST_F(NoOpWrites, TakeRoomForEachDigestAndNotForEachWrite) {
  const std::vector<Digest> digests = Samples("a", 1000);
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(IsOk(server->Update(digests)));
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.no_op_digests"), "1000");
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.bulk_no_op_writes"), "0");
  Prune();
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.no_op_digests"), "0");
}

TEST_F(NoOpWrites, OfAnImportAreKeptByAnOlderReplaceUntilTheyArePruned) {
  Add("a", 20'000);
  const v1::GetBaseResponse older = Base();
  ASSERT_TRUE(
      Prints(server.Cli({"add", "--from", "-"}, HexLines(Samples("a", 19'000))), "added 0"));
  EXPECT_EQ(server->Import(ReplaceMessages(older, Samples("b", 1))).value().removed(), 1000);

  const v1::GetBaseResponse forgotten = Base();
  Add("a");
  Prune();
  EXPECT_TRUE(FailsWith(server->Import(ReplaceMessages(forgotten, Samples("b", 1))),
                        StatusCode::kOutOfRange, "pruned"));
  EXPECT_EQ(server->Import(ReplaceMessages(Base(), Samples("b", 1))).value().removed(), 19'000);
}

TEST_F(NoOpWrites, TooManyToRecordMakeAnOlderReplaceFail) {
  const v1::GetBaseResponse older = Base();
  ASSERT_TRUE(
      Prints(server.Cli({"remove", "--from", "-"}, HexLines(Samples("a", 500'001))), "removed 0"));
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.no_op_digests"), "0");
  EXPECT_TRUE(FailsWith(server->Import(ReplaceMessages(older, Samples("a", 1))),
                        StatusCode::kFailedPrecondition, "a large import"));
  EXPECT_FALSE(server->Has(Sample("a"), Latest()));
}

}  // namespace
}  // namespace artifact_bloom
