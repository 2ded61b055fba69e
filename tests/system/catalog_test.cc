#include <nlohmann/json.hpp>

#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

class Catalogs : public Attached {
 public:
  double RowsLeft() const {
    return Sql(db.url()).Number(
        "SELECT count(*) FROM (SELECT catalog_id FROM artifact_bloom.digests UNION ALL "
        "SELECT catalog_id FROM artifact_bloom.versions UNION ALL "
        "SELECT catalog_id FROM artifact_bloom.bulk_no_op_writes UNION ALL "
        "SELECT catalog_id FROM artifact_bloom.no_op_digests UNION ALL "
        "SELECT id FROM artifact_bloom.dropped_catalogs) rows "
        "WHERE catalog_id NOT IN (SELECT id FROM artifact_bloom.catalogs)");
  }
};

TEST_F(Catalogs, AreCreatedAndListedThroughAServer) {
  const Server& server = ServeWithoutPolling();
  EXPECT_TRUE(Prints(server.Cli({"catalog", "create", "keys", "--key-normalization", "nfc"}),
                     "created catalog keys"));
  EXPECT_TRUE(Prints(server.Cli({"catalog", "create", "keys"}), "exists already"));
  EXPECT_TRUE(Refuses(server.Cli({"catalog", "create", "keys", "--key-normalization", "none"}),
                      "cannot change"));
  EXPECT_TRUE(Refuses(server.Cli({"catalog", "create", "No/good"}), "not a catalog name"));
  EXPECT_TRUE(Refuses(server.Cli({"catalog", "drop"}), "required"));
  ASSERT_TRUE(IsOk(ApiFor(server, "keys").Update(Samples("a", 1200))));
  EXPECT_EQ(
      server.Cli({"catalog", "list"}).out,
      "default  0 digests, version 0, filtered\nkeys     1,200 digests, version 1, filtered\n");
  EXPECT_EQ(nlohmann::json::parse(server.Cli({"catalog", "list", "keys", "--json"})
                                      .out)["catalogs"][0]["key_normalization"],
            "nfc");

  // An empty name is the default catalog for every other call.
  v1::DeleteCatalogResponse response;
  EXPECT_TRUE(FailsWith(FromGrpc(v1::CatalogService::NewStub(server->channel)
                                     ->DeleteCatalog(server->NewContext().get(), {}, &response)),
                        StatusCode::kInvalidArgument));
}

TEST_F(Catalogs, ADropFreesTheRowsAndEveryServerForgetsIt) {
  Add("a", 120'000);
  Add("a", 5);
  Remove("a", 5);
  const Server& server = Serve();
  const Server& other = Serve({"--snapshot-dir", folder / "files"});
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(folder / "files/default.abf"); }));
  ASSERT_TRUE(Prints(server.Cli({"catalog", "create", "kept"})));
  ASSERT_TRUE(IsOk(ApiFor(server, "kept").Update(Samples("a", 7))));

  EXPECT_TRUE(Refuses(server.Cli({"catalog", "drop", "default"}), "119995 digests; use --force"));
  EXPECT_TRUE(Prints(server.Cli({"catalog", "drop", "default", "--force"}), "119,995 digests"));
  EXPECT_TRUE(FailsWith(server->Ask(Samples("b", 1)), StatusCode::kNotFound));
  EXPECT_THAT(server.Get("/metrics").body, Not(HasSubstr("\"default\"")));
  EXPECT_TRUE(Eventually([&] { return !other.Get("/metrics").body.contains("\"default\""); }));
  EXPECT_TRUE(Eventually([&] { return !std::filesystem::exists(folder / "files/default.abf"); }));
  EXPECT_TRUE(Eventually([&] { return RowsLeft() == 0; }));
  EXPECT_EQ(ApiFor(other, "kept").CountPresent(Samples("a", 9), At(1)), 7);
}

TEST_F(Catalogs, AnAttachedOneMustBeDetachedFirst) {
  AttachBlobs(3);
  const Server& server = Serve();
  EXPECT_TRUE(Refuses(server.Cli({"catalog", "drop", "default", "--force"}), "detach it first"));
  ASSERT_TRUE(Prints(Admin({"detach"})));
  EXPECT_TRUE(Prints(server.Cli({"catalog", "drop", "default", "--force"})));
}

TEST_F(Catalogs, OneMadeAgainSharesNothingWithTheOldEvenOnAServerThatSlept) {
  Add("old", 100);
  const Server& awake = Serve();
  const Server& reading = ServeWithoutPolling();
  const Server& writing = ServeWithoutPolling();
  const Server& importing = ServeWithoutPolling();
  const Revision old_head = reading->Ask(Samples("old", 100)).value().revision;
  ASSERT_TRUE(Prints(awake.Cli({"catalog", "drop", "default", "--force"})));
  ASSERT_TRUE(Prints(awake.Cli({"catalog", "create", "default"})));
  ASSERT_EQ(Add("new", 100), old_head.version);

  EXPECT_EQ(reading->CountPresent(Samples("old", 100), Latest()), 0);
  EXPECT_EQ(reading->CountPresent(Samples("new", 100)), 100);
  EXPECT_TRUE(FailsWith(reading->Ask(Samples("old", 1), At(old_head.version, old_head.commit_id)),
                        StatusCode::kFailedPrecondition));
  EXPECT_EQ(reading.Metric("lookup_queued_digests", ""), 0);

  EXPECT_TRUE(FailsWith(writing->Update(Samples("b", 1)), StatusCode::kUnavailable, "made anew"));
  EXPECT_TRUE(IsOk(writing->Update(Samples("b", 1))));
  EXPECT_TRUE(Prints(importing.Cli({"add", Sample("c").Hex()}), "version 3"));
  EXPECT_EQ(importing->CountPresent(Samples("old", 100)), 0);
}

TEST_F(Catalogs, AWriteThatWaitedForADropFindsNoCatalog) {
  const Server& server = Serve();
  Sql dropping(db.url());
  dropping("BEGIN; SELECT artifact_bloom.drop_catalog('default', false)");
  auto write = std::async(std::launch::async, [&] { return server->Update(Samples("a", 1)); });
  ASSERT_TRUE(SessionAppears("wait_event_type = 'Lock'"));
  dropping("COMMIT");
  EXPECT_TRUE(FailsWith(write.get(), StatusCode::kNotFound));
}

}  // namespace

}  // namespace artifact_bloom
