#include <grpcpp/generic/generic_stub.h>
#include <sys/resource.h>

#include "tests/system/fixture.h"

// Trouble with one caller stays there.

namespace artifact_bloom {
namespace {

class Limits : public System {
 public:
  Server& ServeWithTokens(const Strings& options = {}) {
    // Without its quarantine, AddressSanitizer gives freed memory back.
    return Serve(options + Strings{"--tokens-file", tokens},
                 {.environment = {"ASAN_OPTIONS=quarantine_size_mb=0"}});
  }
  // On a connection of its own.
  static Api As(const Server& server, const std::string& token) {
    return {LoopbackChannel(server.address()), "default", token};
  }
  static std::unique_ptr<Loop> KeepReading(const Server& server) {
    return std::make_unique<Loop>([api = As(server, "reader")](uint64_t) {
      EXPECT_EQ(api.CountPresent(Samples("absent", 100), Latest()), 0);
      std::this_thread::sleep_for(2ms);
    });
  }

  // Sends the same bytes in `count` calls at once.
  static std::vector<Status> Send(const Api& api, const std::string& method,
                                  const std::string& bytes, size_t count = 1,
                                  grpc_compression_algorithm compression = GRPC_COMPRESS_NONE) {
    struct Sent {
      std::unique_ptr<grpc::ClientContext> context;
      grpc::ByteBuffer response;
      grpc::Status status;
    };
    const grpc::Slice slice(bytes);
    grpc::GenericStub stub(api.channel);
    grpc::CompletionQueue queue;
    std::vector<Sent> calls(count);
    const std::string path = "/artifact_bloom.v1." + method;
    for (Sent& call : calls) {
      call.context = api.NewContext();
      call.context->set_compression_algorithm(compression);
      const auto reader =
          stub.PrepareUnaryCall(call.context.get(), path, grpc::ByteBuffer(&slice, 1), &queue);
      reader->StartCall();
      reader->Finish(&call.response, &call.status, &call);
    }
    std::vector<Status> outcomes;
    void* tag = nullptr;
    for (bool ok = false; outcomes.size() < count && queue.Next(&tag, &ok);)
      outcomes.push_back(FromGrpc(static_cast<Sent*>(tag)->status));
    return outcomes;
  }

  struct OpenImport {
    explicit OpenImport(const Api& api)
        : context(api.NewContext()),
          stream(v1::CatalogService::NewStub(api.channel)->Import(context.get(), &response)) {}

    void Begin(std::span<const Digest> digests) const {
      v1::ImportRequest request;
      request.mutable_header()->set_mode(v1::IMPORT_MODE_ADD);
      stream->Write(request);
      request.mutable_digests()->set_packed(std::string(AsPacked(digests)));
      stream->Write(request);
    }

    v1::ImportResponse response;
    std::unique_ptr<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientWriter<v1::ImportRequest>> stream;
  };

  static constexpr double kHalfOfTheCapKib = 512 << 10;
  const std::string tokens = WriteFile(folder / "tokens", "reader read *\nwriter write *\n");
};

TEST_F(Limits, MillionsOfEmptyItemsAreRefusedBeforeTheyAreAllocated) {
  Server& server = ServeWithTokens();
  const auto reader = KeepReading(server);
  // Field 2 of either request is a DigestList; in that, 3 is a key, and in a key, 1 is a part.
  const auto nested = [](char tag, const std::string& content) {
    std::string bytes(1, tag);
    for (size_t size = content.size(); size > 0; size >>= 7)
      bytes += static_cast<char>((size & 127) | (size > 127 ? 128 : 0));
    return bytes + content;
  };
  std::string keys;
  keys.resize(16'000'000);
  std::string parts = keys;
  for (size_t i = 0; i < keys.size(); i += 2)
    std::tie(keys[i], parts[i]) = std::pair('\x1a', '\x0a');
  for (const char* method : {"CatalogService/Update", "ExistenceService/BatchExists"}) {
    for (const Status& outcome : Send(As(server, ""), method, nested('\x12', keys), 4)) {
      EXPECT_TRUE(FailsWith(outcome, StatusCode::kUnauthenticated));
    }
    EXPECT_TRUE(FailsWith(Send(As(server, "writer"), method, nested('\x12', keys))[0],
                          StatusCode::kInvalidArgument, "100000"));
    EXPECT_TRUE(
        FailsWith(Send(As(server, "writer"), method, nested('\x12', nested('\x1a', parts)))[0],
                  StatusCode::kResourceExhausted, "--max-request-bytes"));
  }
  reader->AwaitSteps(5);
  EXPECT_LT(server.process().Figure("VmHWM"), kHalfOfTheCapKib);
}

TEST_F(Limits, CompressedRequestsWorkAndInflateOnlyToTheLimit) {
  Server& server = ServeWithTokens();
  v1::UpdateRequest request;
  for (const Digest& digest : Samples("a", 1000)) request.mutable_add()->add_texts(digest.Text());
  for (const auto compression : {GRPC_COMPRESS_GZIP, GRPC_COMPRESS_DEFLATE}) {
    for (const char* method : {"CatalogService/Update", "ExistenceService/BatchExists"}) {
      EXPECT_TRUE(
          IsOk(Send(As(server, "writer"), method, request.SerializeAsString(), 1, compression)[0]));
    }
  }
  EXPECT_EQ(As(server, "reader").CountPresent(Samples("a", 2000)), 1000);
  const double kib_before = server.process().Figure("VmHWM");
  const std::string zeros(200 << 20, '\0');
  EXPECT_TRUE(
      FailsWith(Send(As(server, ""), "ExistenceService/Exists", zeros, 1, GRPC_COMPRESS_GZIP)[0],
                StatusCode::kUnauthenticated));
  EXPECT_TRUE(FailsWith(
      Send(As(server, "reader"), "ExistenceService/Exists", zeros, 1, GRPC_COMPRESS_GZIP)[0],
      StatusCode::kResourceExhausted, "inflates"));
  EXPECT_LT(server.process().Figure("VmHWM") - kib_before, 100 << 10);
}

TEST_F(Limits, MaximalUpdatesBehindALockAreRefusedInBoundedMemory) {
  Server& server = ServeWithTokens({"--write-timeout", "3s"});
  const auto reader = KeepReading(server);
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
  v1::UpdateRequest request;
  request.mutable_add()->set_packed(std::string(AsPacked(Samples("a", 100'000))));
  int refused = 0;
  for (const Status& outcome :
       Send(As(server, "writer"), "CatalogService/Update", request.SerializeAsString(), 200)) {
    if (absl::IsResourceExhausted(outcome)) ++refused;
    EXPECT_THAT(Cat(outcome), testing::AnyOf(HasSubstr("too many writes wait"),
                                             HasSubstr("stayed locked"), HasSubstr("their share")));
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(server.process().Figure("VmHWM"), kHalfOfTheCapKib);
}

TEST_F(Limits, IdleImportsHoldNoThreadAndEnd) {
  Server& server = ServeWithTokens({"--import-idle-timeout", "4s"});
  const Api writer = As(server, "writer");
  const Api reader = As(server, "reader");
  const double threads = server.process().Figure("Threads");
  std::list<OpenImport> imports;
  for (int i = 0; i < 300; ++i) {
    EXPECT_TRUE(
        FailsWith(FromGrpc(OpenImport(reader).stream->Finish()), StatusCode::kPermissionDenied));
    const OpenImport& import = imports.emplace_back(writer);
    if (i % 2 == 0) import.Begin(Samples("a", i == 0 ? 20'000 : 1));
  }
  EXPECT_TRUE(IsOk(writer.Update(Samples("b", 1))));
  EXPECT_TRUE(IsOk(reader.GetStatus()));
  EXPECT_LE(server.process().Figure("Threads"), threads + 12);
  for (const OpenImport& import : imports) {
    EXPECT_TRUE(FailsWith(FromGrpc(import.stream->Finish()), StatusCode::kDeadlineExceeded,
                          "sent nothing"));
  }
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.import_chunks"), "0");
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Limits, AnImportDoesNotCommitIfItsTokenIsRevokedWhileItWaitsForTheLock) {
  const Server& server = ServeWithTokens();
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
  auto import = std::async(std::launch::async, [&] {
    return server.Cli({"add", "--from", "-", "--token", "writer"}, HexLines(Samples("a", 20'000)));
  });
  ASSERT_TRUE(SessionAppears("wait_event_type = 'Lock'"));
  ASSERT_TRUE(IsOk(ReplaceFile(tokens, {"reader read *\n"})));
  ASSERT_TRUE(Eventually([&] { return !As(server, "writer").GetStatus().ok(); }));
  holder("COMMIT");
  EXPECT_TRUE(Refuses(import.get(), "revoked"));
  EXPECT_EQ(HeadVersion(), 0);
}

TEST_F(Limits, TooManyConnectionsAreRefusedUntilSomeClose) {
  const int port = FreePort();
  const std::string metrics = LoopbackAddress(FreePort());
  Process server({"prlimit", "--nofile=200:500", kProgram, "serve", "--database", db.url(),
                  "--listen", LoopbackAddress(port), "--metrics-listen", metrics});
  const auto readiness = [&] { return HttpGet(Cat("http://", metrics, "/readyz")).status; };
  ASSERT_TRUE(Eventually([&] { return readiness() == 200; })) << server.err();
  EXPECT_THAT(ReadFile(Cat("/proc/", server.pid(), "/limits")),
              testing::ContainsRegex("open files +500 +500"));
  const Api early{LoopbackChannel(LoopbackAddress(port))};
  ASSERT_TRUE(Eventually([&] { return early.GetStatus().ok(); }));
  std::vector<File> sockets(600);
  for (File& socket : sockets) socket = ConnectTo(port);
  EXPECT_TRUE(Eventually(
      [&] { return readiness() == 503 && server.err().contains("refusing connections"); }, 15s));
  // It still has files for the database.
  EXPECT_TRUE(IsOk(early.Update(Samples("a", 1))));
  sockets.clear();
  EXPECT_TRUE(Eventually([&] {
    return readiness() == 200 &&
           Program({"status", "--server", LoopbackAddress(port)}).exit_code == 0;
  }));
  EXPECT_EQ(server.Stop(SIGTERM).exit_code, 0);
}

TEST_F(Limits, IdleSocketsDelayNeitherTheProbesNorTheShutdown) {
  Server& server = Serve({"--drain-timeout", "1h"});
  std::vector<File> sockets(50);
  for (File& socket : sockets) socket = ConnectTo(server.metrics_port());
  EXPECT_EQ(server.Get("/healthz").status, 200);
  // The probe did not have to wait until one of them timed out.
  for (const File& socket : sockets) EXPECT_TRUE(IsSilent(socket));

  // A client that never answers the server's goodbye.
  const File client = ConnectTo(server.port());
  ASSERT_TRUE(IsOk(
      client.Write(std::string_view("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", 33))));
  ASSERT_TRUE(Eventually([&] { return !IsSilent(client); }));
  kill(server.process().pid(), SIGTERM);
  // gRPC alone would wait 20 s for it.
  EXPECT_TRUE(Eventually([&] { return !server.process().IsRunning(); }, 15s));
  EXPECT_EQ(server.process().Wait().exit_code, 0);
}

}  // namespace

}  // namespace artifact_bloom
