#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Access : public System {
 public:
  // Exists, BatchExists and GetStatus, and then Update, Import and Rebuild.
  static std::vector<Status> CallEveryRpc(const Api& api) {
    v1::ExistsRequest single;
    single.set_digest_text(Sample("a").Hex());
    std::vector<v1::ImportRequest> import(2);
    import[0].mutable_header()->set_catalog(api.catalog);
    import[0].mutable_header()->set_mode(v1::IMPORT_MODE_ADD);
    import[1].mutable_commit();
    return {api.Ask(single).status(),    api.Ask(Samples("a", 1)).status(),
            api.GetStatus().status(),    api.Update(Samples("a", 1)).status(),
            api.Import(import).status(), api.Rebuild()};
  }

  static void ExpectCodes(const Api& api, StatusCode for_reads, StatusCode for_writes) {
    const std::vector<Status> outcomes = CallEveryRpc(api);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      EXPECT_TRUE(FailsWith(outcomes[i], i < 3 ? for_reads : for_writes))
          << api.token << ", RPC " << i;
    }
  }

  const std::string tokens =
      WriteFile(folder / "tokens",
                "# who may\nadmin-s3cret write *\nreader-s3cret read default\n"
                "tenant-s3cret write tenant,planned\n");
};

TEST_F(Access, EveryRpcChecksTheTokenItsCatalogsAndItsRole) {
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "tenant"})));
  const Server& server = Serve({"--tokens-file", tokens});
  using enum StatusCode;
  ExpectCodes(ApiFor(server, "default"), kUnauthenticated, kUnauthenticated);
  ExpectCodes(ApiFor(server, "default", "admin-s3cre"), kUnauthenticated, kUnauthenticated);
  ExpectCodes(ApiFor(server, "default", "tenant-s3cret"), kPermissionDenied, kPermissionDenied);
  ExpectCodes(ApiFor(server, "default", "reader-s3cret"), kOk, kPermissionDenied);
  EXPECT_EQ(HeadVersion(), 0);
  ExpectCodes(ApiFor(server, "default", "admin-s3cret"), kOk, kOk);
  ExpectCodes(ApiFor(server, "planned", "tenant-s3cret"), kNotFound, kNotFound);

  const Api outsider = ApiFor(server, "hidden", "tenant-s3cret");
  const std::vector<Status> while_missing = CallEveryRpc(outsider);
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "hidden"})));
  server.AwaitFilter("hidden");
  EXPECT_EQ(CallEveryRpc(outsider), while_missing);
  EXPECT_EQ(nlohmann::json::parse(
                server.Cli({"status", "--json", "--token", "tenant-s3cret"}).out)["catalogs"]
                .size(),
            1);
}

TEST_F(Access, OnlyAnAdminManagesAndAReaderCannotEnumerate) {
  const Server& server =
      Serve({"--tokens-file", WriteFile(tokens, "a admin default,new\nw write *\nr read *\n")});
  const auto as = [&](const char* token, const Strings& command) {
    return server.Cli(command + Strings{"--token", token});
  };
  for (const Strings& command :
       {Strings{"export"}, {"changes", "--since", "0"}, {"diff", "--from", "-"}}) {
    EXPECT_TRUE(Refuses(as("r", command), "PERMISSION_DENIED"));
    EXPECT_THAT(as("w", command).err, Not(HasSubstr("PERMISSION_DENIED")));
  }
  for (const char* verb : {"create", "drop"}) {
    EXPECT_TRUE(Refuses(as("w", {"catalog", verb, "new"}), "role admin"));
    EXPECT_TRUE(Refuses(as("a", {"catalog", verb, "foreign"}), "PERMISSION_DENIED"));
    EXPECT_TRUE(Prints(as("a", {"catalog", verb, "new"})));
  }
  EXPECT_TRUE(Prints(as("a", {"add", Sample("a").Hex()})));

  Process watch({kProgram, "changes", "--since", "0", "--follow", "--token", "w", "--server",
                 server.address()});
  ASSERT_TRUE(Eventually([&] { return !watch.out().empty(); }));
  ASSERT_TRUE(IsOk(ReplaceFile(tokens, {"r read *\n"})));
  EXPECT_THAT(watch.Wait().err, HasSubstr("revoked"));
}

TEST_F(Access, TokensAreReloadedAndABadFileKeepsTheOldOnes) {
  const Server& server = Serve({"--tokens-file", tokens});
  WriteFile(tokens, "rotated-s3cret read default\n");
  EXPECT_TRUE(
      Eventually([&] { return ApiFor(server, "default", "rotated-s3cret").GetStatus().ok(); }));
  EXPECT_TRUE(FailsWith(ApiFor(server, "default", "admin-s3cret").GetStatus(),
                        StatusCode::kUnauthenticated));
  ASSERT_TRUE(IsOk(ReplaceFile(tokens, {"read typo-s3cret default\n"})));
  EXPECT_TRUE(Eventually([&] { return server.log().contains("line 1"); }));
  EXPECT_TRUE(IsOk(ApiFor(server, "default", "rotated-s3cret").GetStatus()));
  EXPECT_THAT(server.log(), Not(HasSubstr("s3cret")));
}

TEST_F(Access, EachTokenHasARateInDigests) {
  const Server& server = Serve({"--tokens-file", tokens, "--rate-limit", "100"});
  const Api greedy = ApiFor(server, "default", "reader-s3cret");
  EXPECT_TRUE(IsOk(greedy.Ask(Samples("a", 10'000))));
  EXPECT_TRUE(FailsWith(greedy.Ask(Samples("a", 1)), StatusCode::kResourceExhausted, "rate limit"));
  EXPECT_TRUE(IsOk(ApiFor(server, "default", "admin-s3cret").Ask(Samples("a", 1))));
}

TEST_F(Access, MutualTlsRefusesStrangersAndReloadsCertificates) {
  for (const char* authority : {"ca", "other-ca"}) Issue(authority);
  Issue("server", "ca");
  Issue("client", "ca");
  Issue("stranger", "other-ca");
  const Server& server = Serve(Identity("server") + Strings{"--tls-client-ca", folder / "ca.pem"});
  const Strings trust = {"--tls-ca", folder / "ca.pem"};
  for (const Strings& command : {Strings{"status"},
                                 {"rebuild"},
                                 {"check", "--missing", Sample("a").Hex()},
                                 {"add", Sample("a").Hex()}}) {
    EXPECT_TRUE(Refuses(server.Cli(command + trust), "cannot reach"));
    EXPECT_TRUE(Refuses(server.Cli(command + trust + Identity("stranger")), "cannot reach"));
    EXPECT_TRUE(Prints(server.Cli(command + trust + Identity("client"))));
  }
  ExpectCodes(server.api(), StatusCode::kUnavailable, StatusCode::kUnavailable);

  const Strings trusting_other =
      Strings{"status", "--tls-ca", folder / "other-ca.pem"} + Identity("client");
  EXPECT_TRUE(Refuses(server.Cli(trusting_other), "cannot reach"));
  Issue("server", "other-ca");
  EXPECT_TRUE(Eventually([&] { return server.Cli(trusting_other).exit_code == 0; }));
}

// The data folder cannot be made, so a server that passes this guard ends before it binds.
TEST_F(Access, APublicAddressNeedsTlsAndAuthentication) {
  Issue("server");
  const auto serve = [&](const Strings& options) {
    return Program(Strings{"serve", "--data-dir", tokens + "/data", "--listen", "0.0.0.0:0"} +
                   options);
  };
  const Strings with_tokens = {"--tokens-file", tokens};
  for (const Strings& half : {Strings{}, with_tokens, Identity("server")})
    EXPECT_TRUE(Refuses(serve(half), "--insecure"));
  EXPECT_TRUE(
      Refuses(Program({"serve", "--data-dir", tokens + "/data", "--http-listen", "0.0.0.0:0"}),
              "--insecure"));
  EXPECT_TRUE(Refuses(serve({"--insecure"}), "cannot create --data-dir"));
  EXPECT_TRUE(Refuses(serve(with_tokens + Identity("server")), "cannot create --data-dir"));
}

TEST_F(Access, NoPasswordOrTokenIsEverShown) {
  Add("a");
  const std::string dead = LoopbackAddress(FreePort());
  const Server& server =
      Start(db.url("postgres:db-s3cret"),
            kNoCache + Strings{"--tokens-file", tokens, "--log-level", "debug", "--replica",
                               Cat("postgresql://u:replica-s3cret@", dead, "/d"), "--confirm-url",
                               Cat("http://u:store-s3cret@", dead, "/{hex}?key=query-s3cret")});
  server.AwaitFilter();
  std::string shown;
  const auto collect = [&] {
    for (const char* token : {"admin-s3cret", "wrong-s3cret"}) {
      for (const Status& status : CallEveryRpc(ApiFor(server, "default", token)))
        shown += Cat(status);
      const Outcome status = server.Cli({"status", "--json", "--token", token});
      shown += status.out + status.err;
    }
  };
  collect();
  db.Stop();
  collect();
  for (const std::string& url : {db.url("postgres:db-s3cret"), db.url("u:p@ss-s3cret"),
                                 db.url("u:p/ss-s3cret"), db.url("u:%zz-s3cret")}) {
    shown += Program({"init", "--database", url}).err;
  }
  const std::string url = db.url("u:typo-s3cret");
  for (const Strings& mistyped : {Strings{"serve", "--databse", url},
                                  {"serve", "--databse=" + url},
                                  {"init", url},
                                  {url},
                                  {"status", "--tokn", "s3cret"},
                                  {"status", "-ts3cret"},
                                  {"check", url},
                                  {"serve", "--database", db.url(), "--listen", url},
                                  {"add", "--from", "-", "--timeout", "password=s3cret"}}) {
    const Outcome outcome = Program(mistyped);
    EXPECT_EQ(outcome.exit_code, 2);
    shown += outcome.err;
  }
  EXPECT_THAT(shown, HasSubstr("there is no option --databse;"));
  shown += server.log() + server.Get("/metrics").body;
  EXPECT_THAT(shown, HasSubstr("passing over replica 1"));
  EXPECT_THAT(shown, Not(HasSubstr("s3cret")));
}

TEST_F(Access, TheLastGoodCertificateServesThroughARenewal) {
  Issue("ca");
  for (const char* name : {"server", "next"}) Issue(name, "ca");
  const Server& server = Serve(Identity("server"));
  const Strings status = {"status", "--tls-ca", folder / "ca.pem"};
  constexpr std::string_view kExpiry = "tls_certificate_expiry_timestamp_seconds";
  const double expiry = server.Metric(kExpiry, "");
  constexpr double kDay = 86'400;
  EXPECT_NEAR(expiry, static_cast<double>(time(nullptr)) + (30 * kDay), kDay);
  const auto renew = [&](const char* file, const std::string& content, const char* logged) {
    WriteFile(folder / file, content);
    EXPECT_TRUE(Eventually([&] { return server.log().contains(logged); })) << logged;
    std::this_thread::sleep_for(1500ms);  // gRPC looks every second.
    EXPECT_TRUE(Prints(server.Cli(status))) << logged;
  };
  renew("server.key", "", "server.key does not hold");
  renew("server.pem", "", "server.pem does not hold");
  renew("server.pem", ReadFile(folder / "next.pem"), "keeping the certificates");
  Issue("other", "ca");
  renew("server.key", ReadFile(folder / "other.key"), "keeping the certificates");
  EXPECT_EQ(server.Metric(kExpiry, ""), expiry);
  renew("server.key", ReadFile(folder / "next.key"), "read new TLS files");
}

TEST_F(Access, ATokensFileIsReadAsPeopleSaveItOrNamesWhatIsWrong) {
  std::string wide = "\xff\xfe";
  for (const char c : std::string_view("wide read *\r\n")) wide += {c, '\0'};
  const Server& server = Serve({"--tokens-file", WriteFile(tokens, wide)});
  EXPECT_TRUE(IsOk(ApiFor(server, "default", "wide").GetStatus()));
  for (const auto& [text, logged] : {std::pair("\"s3cret\" read *\n", "line 1: it has quotes"),
                                     {"\n's3cret read *'\n", "line 2: it has quotes"},
                                     {"# none yet\n", "has no tokens"}}) {
    ASSERT_TRUE(IsOk(ReplaceFile(tokens, {text})));
    EXPECT_TRUE(Eventually([&] { return server.log().contains(logged); })) << text;
  }
  EXPECT_THAT(server.log(), Not(HasSubstr("s3cret")));
}

}  // namespace

}  // namespace artifact_bloom
