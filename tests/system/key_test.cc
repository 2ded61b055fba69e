#include "postgres/schema/scripts.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using TextKeys = System;

TEST_F(TextKeys, SpellTheSameDigestsInSqlInRpcsAndOnTheCommandLine) {
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "nfc", "--key-normalization", "nfc"})));
  EXPECT_TRUE(Refuses(Admin({"init", "--key-normalization", "nfc"}), "cannot change"));
  const Server& server = Serve();
  Sql sql(db.url());
  const auto vectors = nlohmann::json::parse(ReadFile(DataPath("vectors/keys.json")));
  for (const auto& vector : vectors["keys"]) {
    for (const bool is_nfc : {false, true}) {
      SCOPED_TRACE(vector.dump());
      const Api api = ApiFor(server, is_nfc ? "nfc" : "default");
      const std::string hex = vector[is_nfc ? "digest_nfc" : "digest"];
      const Strings parts = vector["parts"];
      std::string arguments;
      v1::UpdateRequest update;
      v1::Key& key = *update.mutable_add()->add_keys();
      for (const std::string& part : parts) {
        key.add_parts(part);
        arguments += Cat(arguments.empty() ? "" : ", ", is_nfc ? "normalize(" : "(",
                         SqlLiteral(part), is_nfc ? ", NFC)" : ")");
      }
      EXPECT_EQ(sql(Cat("SELECT encode(artifact_bloom.key(", arguments, "), 'hex')")), hex);
      ASSERT_TRUE(IsOk(api.Update(update)));
      EXPECT_TRUE(api.Has(ParseDigestText(hex).value()));
      v1::ExistsRequest question;
      *question.mutable_key() = key;
      EXPECT_TRUE(api.Ask(question).value().exists());
      EXPECT_TRUE(
          Prints(server.Cli(Strings{"check", "--catalog", api.catalog, "--key"} + parts), hex));
    }
  }
}

TEST_F(TextKeys, MayBeLongOrLookLikeAListButMustBeUtf8) {
  const Server& server = Serve();
  const std::string long_part(100'000, 'k');
  EXPECT_TRUE(Prints(server.Cli({"add", "--key", long_part, "--key", "[a,b]", "--key", "a",
                                 "status", "%%", "--key", "{}"}),
                     "added 4"));
  EXPECT_TRUE(Prints(server.Cli({"check", "--from", "-", "--format", "keys"},
                                long_part + "\n[a,b]\na\tstatus\t%%\n{}\n")));
  EXPECT_TRUE(Refuses(server.Cli({"add", "--key", "\xff"}), "UTF-8"));
  v1::ExistsRequest question;
  question.mutable_key();
  EXPECT_TRUE(FailsWith(server->Ask(question), StatusCode::kInvalidArgument, "part"));
  question.mutable_key()->add_parts("\xff");
  EXPECT_TRUE(FailsWith(server->Ask(question), StatusCode::kInvalidArgument, "UTF-8"));
}

TEST_F(TextKeys, AreNeverLostAndFitTheModel) {
  // This filter has no random seed, which would move so small a filter's rate from run to run.
  const Server& server = Serve({"--target-fpp", "0.01", "--filter", "classic"});
  const auto run = [&](const char* command, int first, int count) {
    std::string keys;
    for (int i = first; i < first + count; ++i) keys += Cat("user:", i, "\n");
    return server.Cli({command, "--from", "-", "--format", "keys", "--json"}, keys);
  };
  ASSERT_TRUE(Prints(run("add", 0, 1000)));
  ASSERT_TRUE(IsOk(server->Rebuild()));
  EXPECT_TRUE(Prints(run("check", 0, 1000), R"("present":1000,)"));
  EXPECT_TRUE(Prints(run("check", 1000, 20'000), R"("present":0,)", 1));
  EXPECT_TRUE(FitsRate(server.Metric("false_positive_count_total"), 20'000,
                       server.Metric("estimated_fpp")));
}

}  // namespace

}  // namespace artifact_bloom
