#include "tests/system/collection_fixture.h"
#include "tests/system/http_fixture.h"

namespace artifact_bloom {
namespace {

class WriteIds : public Collected {
 public:
  static v1::UpdateRequest AddWithId(std::string_view digits) {
    v1::UpdateRequest request;
    *request.mutable_add() = Packed(Pick(digits));
    request.set_write_id(NewIdBytes());
    return request;
  }
  static std::string AddBody(const Digest& digest) {
    return Cat(R"({"add":[")", digest.Hex(), "\"]}");
  }
};

TEST_F(WriteIds, AWriteSentAgainChangesNothingAndGetsTheFirstReplyOnAnyServerAfterARestart) {
  // The second changes nothing the first time either.
  const std::array requests = {AddWithId("5"), AddWithId("4")};
  const std::array first = {api.Update(requests[0]).value(), api.Update(requests[1]).value()};
  EXPECT_EQ(first[0].added() + (2 * first[1].added()), 1);
  ASSERT_TRUE(IsOk(api.Update({}, Pick("45"))));
  db("UPDATE artifact_bloom.write_outcomes SET created_at = created_at - interval '59 minutes';");
  Prune();
  server.Stop();
  db.Stop();
  db.Start();
  const Server& other = Serve();
  for (size_t i = 0; i < requests.size(); ++i) {
    const v1::UpdateResponse again = other->Update(requests[i]).value();
    EXPECT_EQ(again.SerializeAsString(), first[i].SerializeAsString());
    EXPECT_EQ(again.write_id(), requests[i].write_id());
  }
  EXPECT_EQ(Live(other), "0123");
  EXPECT_EQ(other.Metric("write_added_count_total"), 0);
}

TEST_F(WriteIds, NoWriteCommitsDuringARestoreAndItsIdStaysUnused) {
  // A restore builds the keys last. Without a poll, only the write itself can notice that.
  const Server& unaware = ServeWithoutPolling();
  db("ALTER INDEX artifact_bloom.attachments_pkey RENAME TO not_built_yet");
  const v1::UpdateRequest request = AddWithId("5");
  EXPECT_TRUE(FailsWith(unaware->Update(request), StatusCode::kUnavailable, "restore"));
  EXPECT_TRUE(FailsWith(unaware->Update(Pick("6")), StatusCode::kUnavailable, "restore"));
  db("ALTER INDEX artifact_bloom.not_built_yet RENAME TO attachments_pkey");
  EXPECT_EQ(Live(unaware), "01234");
  EXPECT_EQ(unaware->Update(request).value().added(), 1);
  EXPECT_EQ(Live(unaware), "012345");
}

TEST_F(WriteIds, TheSameIdWithOtherContentIsAnError) {
  v1::UpdateRequest request = AddWithId("5");
  ASSERT_TRUE(IsOk(api.Update(request)));
  request.mutable_add()->Swap(request.mutable_remove());
  EXPECT_TRUE(FailsWith(api.Update(request), StatusCode::kInvalidArgument, "other content"));
  request.set_write_id("short");
  EXPECT_TRUE(FailsWith(api.Update(request), StatusCode::kInvalidArgument, "16 bytes"));
  EXPECT_EQ(Live(server), "012345");
}

TEST_F(WriteIds, CopiesThatWaitTogetherTakeEffectOnce) {
  const Server& other = Serve();
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.lock_catalog('default')");
  const v1::UpdateRequest request = AddWithId("5");
  std::vector<std::future<v1::UpdateResponse>> replies;
  for (const Server* through : std::array<const Server*, 4>{&server, &server, &server, &other}) {
    replies.push_back(std::async(std::launch::async,
                                 [&, through] { return (*through)->Update(request).value(); }));
  }
  ASSERT_TRUE(Reaches(server, "write_waiting", 3) && Reaches(other, "write_waiting", 1));
  holder("COMMIT");
  for (auto& reply : replies) EXPECT_EQ(reply.get().added(), 1);
  EXPECT_EQ(HeadVersion(), 2);
}

TEST_F(WriteIds, ImportsOfEverySizeAndModeCarryOne) {
  const std::string large = HexLines(Samples("b", 20'000));
  const std::vector<std::pair<Strings, std::string>> writes = {
      {{"add"}, HexLines(Pick("5"))},
      {{"add"}, large},
      {{"remove"}, large},
      {{"replace"}, HexLines(Pick("01236"))}};
  for (const auto& [verb, input] : writes) {
    const Strings command = verb + Strings{"--from", "-", "--write-id", ToHex(NewRandomId())};
    const Outcome first = server.Cli(command, input);
    ASSERT_TRUE(Prints(first));
    ASSERT_TRUE(Prints(server.Cli({"replace", "--from", "-", "--force"},
                                  HexLines(Samples("a", 5)) + (verb[0] == "remove" ? large : ""))));
    const uint64_t version = HeadVersion();
    EXPECT_EQ(server.Cli(command, input).out, first.out);
    EXPECT_TRUE(Refuses(server.Cli(command, input + HexLines(Pick("9"))), "other content"));
    EXPECT_EQ(HeadVersion(), version);
    ASSERT_TRUE(Prints(
        server.Cli({"replace", "--from", "-", "--force"},
                   HexLines(Samples("a", 5)) + (input == large && verb[0] == "add" ? large : ""))));
  }
  // The command line sends one unasked.
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.write_outcomes"), "12");
}

TEST_F(WriteIds, TheCommandLineSaysHowToRepeatAWriteWhoseReplyWasLost) {
  Proxy proxy(server.port());
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.lock_catalog('default')");
  Process adding(
      {kProgram, "add", Sample("a", 5).Hex(), "--server", LoopbackAddress(proxy.port())});
  ASSERT_TRUE(Reaches(server, "write_waiting", 1));
  proxy.LoseReplies();
  holder("COMMIT");
  ASSERT_TRUE(Eventually([&] { return HeadVersion() == 2; }));
  proxy.CutAll();
  const Outcome lost = adding.Wait();
  ASSERT_TRUE(Refuses(lost, "--write-id "));
  Remove("a", 1, 5);
  const std::string id = lost.err.substr(lost.err.find("--write-id ") + 11, 32);
  EXPECT_TRUE(Prints(server.Cli({"add", Sample("a", 5).Hex(), "--write-id", id}), "added 1"));
  EXPECT_EQ(Live(server), "01234");
}

TEST_F(WriteIds, OverHttpItIsTheIdempotencyKey) {
  const int port = FreePort();
  Serve(HttpOn(port));
  HttpConnection http(port);
  const auto add = [&](int i, const std::string& key) {
    return http.Post("/v1/catalogs/default/update", AddBody(Sample("a", i)),
                     {"Idempotency-Key: " + key});
  };
  const HttpReply first = add(5, R"(my "key")");
  EXPECT_TRUE(Replies(first, 200, R"("added":1,"removed":0,"write_id":"my \"key\"")"));
  EXPECT_THAT(first.head, HasSubstr(R"(Idempotency-Key: my "key")"));
  Remove("a", 1, 5);
  EXPECT_EQ(add(5, R"(my "key")").body, first.body);
  EXPECT_TRUE(Replies(add(6, R"(my "key")"), 400, "other content"));
  EXPECT_TRUE(Replies(add(6, std::string(256, 'k')), 400, "255"));
  EXPECT_TRUE(Replies(add(7, std::string(255, '\xff')), 200));
  EXPECT_EQ(Live(server), "012347");
}

// Invariant 7 of docs/architecture.md.
TEST_F(WriteIds, AWriteWhoseCallerLeftAPausedServerIsDropped) {
  const int port = FreePort();
  Server& paused = Serve(HttpOn(port));
  std::list<HttpConnection> connections;
  for (int i = 0; i < 24; ++i)
    ASSERT_TRUE(Replies(connections.emplace_back(port).Get("/v1/status"), 200));
  kill(paused.process().pid(), SIGSTOP);
  for (uint64_t i = 0; HttpConnection & connection : connections) {
    connection.Send(HttpConnection::Format("POST", "/v1/catalogs/default/update",
                                           AddBody(Sample("late", i++))));
  }
  connections.clear();
  kill(paused.process().pid(), SIGCONT);
  // This queues behind whatever the server has taken up.
  ASSERT_TRUE(
      Replies(HttpConnection(port).Post("/v1/catalogs/default/update", AddBody(Sample("b"))), 200));

  // gRPC tells the server of a call before it tells of its cancellation, so the lock comes later.
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  kill(paused.process().pid(), SIGSTOP);
  Api impatient = paused.api();
  impatient.deadline = 20ms;
  for (uint64_t i = 24; i < 48; ++i) ASSERT_FALSE(impatient.Update(Samples("late", 1, i)).ok());
  kill(paused.process().pid(), SIGCONT);
  // Once a later call on that connection is answered, each deadline has begun on the server too.
  ASSERT_TRUE(IsOk(paused->GetStatus()));
  std::this_thread::sleep_for(2 * impatient.deadline);
  holder("ROLLBACK");
  ASSERT_TRUE(IsOk(paused->Update(Samples("c", 1))));
  paused.Stop();
  EXPECT_EQ(api.CountPresent(Samples("late", 48), Latest()), 0);
}

}  // namespace

}  // namespace artifact_bloom
