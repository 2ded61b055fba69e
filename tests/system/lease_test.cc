#include "tests/system/collection_fixture.h"
#include "tests/system/http_fixture.h"

namespace artifact_bloom {
namespace {

using Leases = Collected;

TEST_F(Leases, ChecksUnderOneMakeNoQueryWhileTheCatalogMovesOn) {
  Proxy proxy(db.port());
  const Server& far = Start(Postgres::UrlAt(proxy.port()));
  far.AwaitFilter();
  const TestLease own = TestLease::Open(far.api());
  // A lease from another server, at a version that this one will pass over.
  proxy.Hold("\x01");
  ASSERT_TRUE(Eventually([&] { return proxy.is_holding(); }));
  Add("b");
  const TestLease foreign = TestLease::Open(api);
  Add("c");
  proxy.Hold("");
  ASSERT_TRUE(far->Has(Sample("c"), Latest()));
  ASSERT_EQ(far->CountPresent(Samples("a", 10), foreign.consistency()), 5);

  db("ALTER FUNCTION artifact_bloom.lookup RENAME TO no_lookup");
  for (const TestLease& lease : {own, foreign})
    EXPECT_EQ(far->CountPresent(Samples("a", 10), lease.consistency()), 5);
  EXPECT_FALSE(far->Ask(Samples("a", 10), AtLeast(own.seen.version, own.seen.commit_id)).ok());
}

TEST_F(Leases, AServerThatTrailsCatchesUpBeforeItAnswersUnderOne) {
  const Server& trailing = ServeWithoutPolling();
  ASSERT_EQ(Digits(CollectAllBut(api, Pick("012"))), "34");
  ASSERT_EQ(LiveIn(trailing.api(), {}), "01234");
  EXPECT_EQ(LiveIn(trailing.api(), TestLease::Open(api).consistency()), "012");
}

TEST_F(Leases, AVersionNumberOfALostHistoryDoesNotPassForTheLeasesOwn) {
  const std::string dump = db.Dump();
  Add("a", 1, 5);
  Add("a", 1, 6);
  const Server& unaware = ServeWithoutPolling();
  db.Restore(dump);
  ASSERT_TRUE(Prints(server.Cli({"replace", "--from", "-"}, HexLines(Pick("1234")))));
  ASSERT_EQ(LiveIn(api), "1234");
  const TestLease lease = TestLease::Open(api);
  ASSERT_EQ(LiveIn(unaware.api(), AtLeast(lease.seen.version)), "0123456");
  EXPECT_EQ(LiveIn(unaware.api(), lease.consistency()), "1234");
}

TEST_F(Leases, OneThatSawALostCommitCanNeitherAddNorClose) {
  TestLease lease = TestLease::Open(api);
  const std::string dump = db.Dump();
  ASSERT_TRUE(IsOk(lease.Add(api, Pick("5"))));
  db.Restore(dump);
  Add("a", 1, 6);
  ASSERT_TRUE(
      Eventually([&] { return Cat(api.Ask(Pick("0"), Latest()).status()).contains("restored"); }));
  EXPECT_TRUE(FailsWith(lease.Ask(api, Pick("5")), StatusCode::kAborted, "lost"));
  EXPECT_TRUE(FailsWith(lease.Add(api, Pick("7")), StatusCode::kAborted, "restore"));
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_TRUE(FailsWith(lease.Close(api), StatusCode::kAborted));
}

TEST_F(Leases, OpeningAndClosingCanBeRepeatedOnAnyServerAndNeedNoLock) {
  const Server& other = Serve();
  Sql writer(db.url());
  writer("BEGIN; SELECT artifact_bloom.add('default', " + SqlSamples("b", 1) + ")");
  v1::OpenLeaseRequest request;
  request.set_lease_id(NewIdBytes());
  ASSERT_TRUE(IsOk(other->Call(&LeaseStub::OpenLease, request)));
  const auto opened = api.Call(&LeaseStub::OpenLease, request).value();
  EXPECT_EQ(other->GetStatus().value().collection().open_leases(), 1);
  TestLease lease{opened.lease_id(), RevisionOf(opened)};
  EXPECT_TRUE(IsOk(lease.Renew(other.api())));
  EXPECT_TRUE(IsOk(lease.Close(other.api())));
  EXPECT_TRUE(IsOk(lease.Close(api)));
  writer("COMMIT");
  EXPECT_TRUE(FailsWith(lease.Add(api, Pick("5")), StatusCode::kAborted, "closed"));
  EXPECT_TRUE(FailsWith(api.Call(&LeaseStub::OpenLease, request), StatusCode::kAborted, "closed"));
}

TEST_F(Leases, OneThatExpiredOrWasRevokedFailsEveryLaterCall) {
  TestLease expired = TestLease::Open(api, 0.3);
  TestLease revoked = TestLease::Open(api);
  TestLease too_old = TestLease::Open(Serve({"--max-lease-life", "1s"}).api());
  EXPECT_TRUE(Prints(server.Cli({"lease", "revoke", ToHex(AsBytes(revoked.id))}), "revoked 1"));
  ASSERT_TRUE(Eventually([&] { return !too_old.Renew(api).ok(); }));
  for (const auto& [lease, cause] : {std::pair(&expired, "not renewed in time"),
                                     {&revoked, "was revoked"},
                                     {&too_old, "--max-lease-life"}}) {
    EXPECT_TRUE(FailsWith(lease->Renew(api), StatusCode::kAborted, cause));
    EXPECT_TRUE(FailsWith(lease->Add(api, Pick("5")), StatusCode::kAborted, cause));
    EXPECT_TRUE(FailsWith(lease->Close(api), StatusCode::kAborted, cause));
    EXPECT_TRUE(FailsWith(lease->Close(api), StatusCode::kAborted, cause));
  }
  EXPECT_EQ(LiveIn(api), "01234");
}

TEST_F(Leases, AnOpenOneKeepsItsVersionFromBeingPruned) {
  TestLease lease = TestLease::Open(api);
  Add("b");
  Add("c");
  Prune();
  EXPECT_TRUE(IsOk(api.Ask(Pick("0"), At(lease.seen.version))));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  Prune();
  EXPECT_TRUE(FailsWith(api.Ask(Pick("0"), At(lease.seen.version)), StatusCode::kOutOfRange));
}

TEST_F(Leases, AreListedRevokedAndCounted) {
  const TestLease first = TestLease::Open(api);
  TestLease::Open(api);
  db("UPDATE artifact_bloom.leases SET opened_at = opened_at - interval '1 hour', holder = "
     "E'a\\033b'");
  const Outcome listed = server.Cli({"lease", "list"});
  EXPECT_TRUE(listed.out.starts_with(ToHex(AsBytes(first.id)) + "  open for 36")) << listed.out;
  EXPECT_THAT(listed.out, Not(HasSubstr("\x1b")));
  EXPECT_TRUE(Prints(server.Cli({"lease", "list", "--json"}), R"("open_count":2)"));
  EXPECT_TRUE(Prints(server.Cli({"status"}), "2 open, the oldest for 36"));
  EXPECT_EQ(server.Metric("lease_open"), 2);
  EXPECT_GE(server.Metric("lease_oldest_age_seconds"), 3600);

  EXPECT_TRUE(Refuses(server.Cli({"lease", "revoke"}), "--all"));
  EXPECT_TRUE(Refuses(server.Cli({"lease", "revoke", std::string(32, '0')}), "has no lease"));
  TestRun run;
  ASSERT_TRUE(IsOk(run.Begin(api)));
  EXPECT_TRUE(Prints(server.Cli({"lease", "revoke", "--all"}), "revoked 2 leases"));
  EXPECT_EQ(server.Cli({"lease", "list"}).out, "");
  EXPECT_TRUE(FailsWith(run.List(api, {}), StatusCode::kAborted, "revoked"));
}

TEST_F(Leases, NeedARoleOnTheServerAndInTheDatabase) {
  db("CREATE ROLE w LOGIN; CREATE ROLE r LOGIN");
  ASSERT_TRUE(Prints(Admin({"init", "--writer", "w", "--reader", "r"})));
  const Server& guarded = Start(
      db.url("w"), {"--tokens-file",
                    WriteFile(folder / "tokens", "w write default\nr read *\nx write other\n")});
  for (const char* token : {"r", "x"}) {
    const Api denied = ApiFor(guarded, "default", token);
    EXPECT_TRUE(FailsWith(denied.Call(&LeaseStub::OpenLease, {}), StatusCode::kPermissionDenied));
    EXPECT_TRUE(FailsWith(denied.Call(&LeaseStub::ListLeases, {}), StatusCode::kPermissionDenied));
    EXPECT_TRUE(FailsWith(TestRun().Begin(denied), StatusCode::kPermissionDenied));
  }
  EXPECT_TRUE(FailsWith(Start(db.url("r"))->Call(&LeaseStub::OpenLease, {}),
                        StatusCode::kFailedPrecondition, "permission denied"));
  const Api allowed = ApiFor(guarded, "default", "w");
  TestLease lease = TestLease::Open(allowed);
  EXPECT_TRUE(IsOk(lease.Add(allowed, Pick("5"))));
  EXPECT_TRUE(IsOk(lease.Renew(allowed)));
  EXPECT_TRUE(IsOk(lease.Close(allowed)));
  EXPECT_TRUE(IsOk(lease.Revoke(allowed)));
  EXPECT_EQ(Digits(CollectAllBut(allowed, Pick("012"))), "345");
}

TEST_F(Leases, AreAllThatATokenWithTheRoleUploadMayWriteWith) {
  const int port = FreePort();
  const Server& guarded = Start(
      db.url(),
      HttpOn(port) + Strings{"--tokens-file", WriteFile(folder / "tokens", "u upload default\n")});
  const Api uploader = ApiFor(guarded, "default", "u");
  TestLease lease = TestLease::Open(uploader);
  EXPECT_THAT(lease.Ask(uploader, Pick("45")).value().exists, ElementsAre(1, 0));
  EXPECT_TRUE(IsOk(lease.Add(uploader, Pick("5"))));
  EXPECT_TRUE(IsOk(lease.Renew(uploader)));

  for (const Strings& command :
       {Strings{"add", Sample("a", 6).Hex()},
        {"remove", Sample("a", 0).Hex()},
        {"replace", "--force", Sample("a", 0).Hex()},
        {"collect", "--force", "--referenced-command", "true", "--delete-command", "true"},
        {"lease", "revoke", "--all"},
        {"lease", "list"},
        {"export"}}) {
    EXPECT_TRUE(Refuses(guarded.Cli(command + Strings{"--token", "u"}), "the role write"))
        << command[0];
  }
  const auto post = [&](const std::string& route) {
    return Execute({"curl", "-s", "-H", "Authorization: Bearer u", "--json", "{}",
                    Cat("http://", LoopbackAddress(port), "/v1/catalogs/default/", route)})
        .out;
  };
  EXPECT_THAT(post("leases/open"), HasSubstr("lease_id"));
  for (const char* route : {"update", "leases/revoke", "collection/begin"})
    EXPECT_THAT(post(route), HasSubstr("PERMISSION_DENIED"));
  EXPECT_TRUE(IsOk(lease.Close(uploader)));
  EXPECT_EQ(LiveIn(api), "012345");
}

TEST_F(Leases, AndCollectionAreRefusedWhereTheStoreDecidesWhatIsDeleted) {
  app("CREATE TABLE blobs (id int, digest text)");
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--catalog", "attached"})));
  db("SELECT artifact_bloom.register_feed('fed')");
  for (const auto& [catalog, cause] :
       {std::pair("attached", "attached to a table"), {"fed", "fed from a bucket"}}) {
    const Api other = ApiFor(server, catalog);
    EXPECT_TRUE(
        FailsWith(other.Call(&LeaseStub::OpenLease, {}), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(FailsWith(TestRun().Begin(other), StatusCode::kFailedPrecondition, cause));
  }
  const TestLease lease = TestLease::Open(api);
  db("SELECT artifact_bloom.register_feed('default')");
  EXPECT_TRUE(FailsWith(lease.Close(api), StatusCode::kAborted, "fed from a bucket"));
}

TEST_F(Leases, AnUploadAndACollectionGoThroughHttp) {
  using nlohmann::json;
  const int port = FreePort();
  Serve(HttpOn(port));
  HttpConnection http(port);
  const auto post = [&](const std::string& route, const json& body) {
    const HttpReply reply = http.Post("/v1/catalogs/default/" + route, body.dump());
    EXPECT_TRUE(Replies(reply, 200)) << route;
    return json::parse(reply.body);
  };
  const auto seeing = [](const json& reply, json body) {
    body["seen_version"] = reply["catalog_version"];
    body["seen_commit_id"] = reply["commit_id"];
    return body;
  };
  const json lease = post("leases/open", {{"ttl_seconds", 600}});
  const std::string leased =
      Cat("?leased=true&at_least=1&commit_id=", lease["commit_id"].get<std::string>(),
          "&catalog_identity=", lease["catalog_identity"].get<std::string>());
  EXPECT_TRUE(
      Replies(http.Get("/v1/catalogs/default/digests/" + Sample("a", 4).Hex() + leased), 200));
  const json added = post("leases/add", seeing(lease, {{"lease_id", lease["lease_id"]},
                                                       {"stamp", lease["stamp"]},
                                                       {"digests", {Sample("a", 5).Text()}}}));
  EXPECT_EQ(added["added"], 1);
  EXPECT_EQ(added["put_again"], json::array());

  const json run = {{"run_id", std::string(32, 'a')}};
  const auto step = [&](const char* name, const json& before, json fields) {
    fields.update(run);
    if (!before.is_null()) fields["step"] = before["step"];
    return post(Cat("collection/", name), before.is_null() ? fields : seeing(before, fields));
  };
  const json referenced = {Sample("a", 0).Hex(), Sample("a", 1).Hex(), Sample("a", 2).Hex(),
                           Sample("a", 3).Hex(), Sample("a", 5).Hex()};
  const auto list = [&](const json& state) {
    EXPECT_EQ(state["task"], "list");
    step("send-listing", nullptr,
         {{"step", state["step"]}, {"listing", "referenced"}, {"digests", referenced}});
    return step("continue", step("continue", state, {{"listed_count", 5}}), json::object());
  };
  json state = list(step("begin", nullptr, {{"fence", "none"}, {"grace_seconds", 0}}));
  state = step("continue", state, json::object());
  EXPECT_EQ(state["awaited_leases"], 1);
  post("leases/close", seeing(added, {{"lease_id", lease["lease_id"]}}));
  state = list(step("continue", state, json::object()));
  EXPECT_EQ(state["task"], "delete");
  EXPECT_EQ(state["digests"], json::array({Sample("a", 4).Hex()}));
  EXPECT_EQ(step("continue", state, {{"deleted", state["digests"]}})["task"], "done");
  EXPECT_EQ(step("end", nullptr, json::object())["deleted"], 1);

  EXPECT_TRUE(Replies(
      http.Post("/v1/catalogs/default/leases/renew", json{{"lease_id", lease["lease_id"]}}.dump()),
      409, "ABORTED"));
  for (const auto& [body, cause] : {std::pair(R"({"ttl_seconds":"1"})", "a number"),
                                    {R"({"ttl_seconds":-1})", "ttl"},
                                    {R"({"lease_id":"ab"})", "16 bytes"},
                                    {R"({"catalog":"other"})", "no field"},
                                    {"[]", "JSON object"}}) {
    EXPECT_TRUE(Replies(http.Post("/v1/catalogs/default/leases/open", body), 400, cause));
  }
}

TEST_F(Leases, ListsThatWaitHoldUpNoUploaderAndARevocationNamesTheCollector) {
  const Server& other = Serve();
  TestLease lease = TestLease::Open(other.api());
  // Every list waits for as long as the test has this lock.
  db(
      db("SELECT replace(pg_get_functiondef('artifact_bloom.list_leases'::regproc), 'ORDER BY', "
         "'AND pg_advisory_xact_lock_shared(1) IS NOT NULL ORDER BY')"));
  Sql gate(db.url());
  gate("SELECT pg_advisory_lock(1)");
  std::vector<std::future<Status>> lists(20);
  for (auto& list : lists) {
    list = std::async(std::launch::async,
                      [&] { return other->Call(&LeaseStub::ListLeases, {}).status(); });
  }
  EXPECT_TRUE(SessionAppears("wait_event = 'advisory'"));
  EXPECT_TRUE(IsOk(lease.Renew(other.api())));
  EXPECT_TRUE(IsOk(TestLease::Open(other.api()).Close(other.api())));
  EXPECT_TRUE(IsOk(lease.Close(other.api())));
  EXPECT_GT(
      std::ranges::count_if(
          lists, [](const auto& list) { return list.wait_for(0s) == std::future_status::timeout; }),
      10);
  gate("SELECT pg_advisory_unlock(1)");

  TestRun run;
  ASSERT_TRUE(IsOk(run.Begin(other.api())));
  EXPECT_EQ(other.Cli({"lease", "revoke", "--all"}).out,
            "revoked 0 leases, and stopped a collector\n");
  EXPECT_EQ(other.Cli({"lease", "revoke", "--all"}).out, "revoked 0 leases\n");
}

}  // namespace

}  // namespace artifact_bloom
