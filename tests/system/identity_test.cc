#include "tests/harness/leases.h"
#include "tests/system/fixture.h"

// What was prepared for one catalog never reaches another that has its name or its number.

namespace artifact_bloom {
namespace {

class Identities : public System {
 public:
  // The key is decomposed, so only a catalog that normalizes finds the composed one that it holds.
  static constexpr const char* kKey = "e\xcc\x81";

  void RemakeWithNfc() const {
    db("SELECT artifact_bloom.drop_catalog('default', true);"
       "SELECT artifact_bloom.create_catalog('default', 'nfc');"
       "SELECT artifact_bloom.add('default', ARRAY[artifact_bloom.key(E'\\u00e9')])");
  }
  static StatusOr<v1::ExistsResponse> AskForTheKey(const Server& server) {
    v1::ExistsRequest request;
    request.mutable_key()->add_parts(kKey);
    return server->Ask(request);
  }
};

TEST_F(Identities, AKeyIsNotLookedUpInACatalogThatNormalizesOtherwise) {
  db(Cat("SELECT artifact_bloom.add('default', ARRAY[artifact_bloom.key('", kKey, "')])"));
  const Server& unaware = ServeWithoutPolling(kNoCache);
  RemakeWithNfc();
  EXPECT_TRUE(FailsWith(AskForTheKey(unaware), StatusCode::kUnavailable, "made anew"));
  EXPECT_TRUE(AskForTheKey(unaware).value().exists());
}

TEST_F(Identities, KeysThatTheCommandLineHashedReachNoLaterCatalog) {
  const std::vector<Strings> commands = {{"check"}, {"add"}, {"diff"}};
  std::vector<const Server*> unaware(commands.size());
  for (const Server*& server : unaware) server = &ServeWithoutPolling();
  RemakeWithNfc();
  for (size_t i = 0; i < commands.size(); ++i) {
    const Strings command = commands[i] + Strings{"--key", kKey};
    EXPECT_TRUE(Refuses(unaware[i]->Cli(command), "made anew")) << command[0];
    EXPECT_TRUE(Prints(unaware[i]->Cli(command))) << command[0];
  }
  EXPECT_EQ(HeadVersion(), 1);
}

// Invariant 9 of docs/architecture.md.
TEST_F(Identities, AWriteAcrossARestoreDoesNotLandInTheCatalogThatGotItsNumber) {
  const std::string dump = db.Dump();
  const std::string create =
      "SELECT artifact_bloom.create_catalog('new'); "
      "SELECT id FROM artifact_bloom.catalogs WHERE name = 'new'";
  const std::string number = db(create);
  const Server& importing = ServeWithoutPolling();
  const Server& updating = ServeWithoutPolling();
  const auto context = importing->NewContext();
  v1::ImportResponse response;
  const auto stream =
      v1::CatalogService::NewStub(importing->channel)->Import(context.get(), &response);
  v1::ImportRequest message;
  message.mutable_header()->set_catalog("new");
  message.mutable_header()->set_mode(v1::IMPORT_MODE_ADD);
  ASSERT_TRUE(stream->Write(message));
  *message.mutable_digests() = Packed(Samples("a", 20'000));
  ASSERT_TRUE(stream->Write(message));
  ASSERT_TRUE(
      Eventually([&] { return db("SELECT count(*) FROM artifact_bloom.import_chunks") != "0"; }));

  // The staged digests survive, as they do when the dump was made during the import.
  db("CREATE TABLE kept AS TABLE artifact_bloom.import_chunks");
  db.Restore(dump);
  db("INSERT INTO artifact_bloom.import_chunks TABLE kept");
  ASSERT_EQ(db(create), number);
  message.mutable_commit()->set_digest_count(20'000);
  stream->Write(message);
  stream->WritesDone();
  EXPECT_TRUE(FailsWith(FromGrpc(stream->Finish()), StatusCode::kUnavailable, "made anew"));
  EXPECT_TRUE(FailsWith(ApiFor(updating, "new").Update(Samples("a", 1)), StatusCode::kUnavailable,
                        "made anew"));
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.digests"), "0");
}

TEST_F(Identities, ALeaseEndsWithItsCatalog) {
  const Server& server = Serve();
  TestLease lease = TestLease::Open(server.api());
  RemakeWithNfc();
  ASSERT_TRUE(IsOk(server->Ask(Samples("a", 1), Latest())));
  EXPECT_TRUE(FailsWith(lease.Ask(server.api(), Samples("a", 1)), StatusCode::kAborted));
  EXPECT_TRUE(FailsWith(lease.Add(server.api(), Samples("a", 1)), StatusCode::kAborted));
  EXPECT_TRUE(FailsWith(lease.Close(server.api()), StatusCode::kAborted, "made anew"));
}

}  // namespace

}  // namespace artifact_bloom
