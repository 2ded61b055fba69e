#include "tests/harness/redis.h"
#include "tests/system/http_fixture.h"
#include "tests/system/manual.h"

// Catalogs of other hash functions than SHA-256, through every way in and out.

namespace artifact_bloom {
namespace {

struct HashProgram {
  const char* algorithm;
  // Prints a line for each file, as sha256sum does.
  const char* command;
};

// The catalog "own", and files in `blobs` whose contents are 0, 1, 2 and nothing.
class OfAlgorithm : public System, public testing::WithParamInterface<HashProgram> {
 public:
  OfAlgorithm() {
    MustExecute(
        {kProgram, "init", "--database", db.url(), "--catalog", "own", "--algorithm", name});
    for (const std::string content : {"0", "1", "2", ""}) {
      const std::string line =
          Shell(Cat(GetParam().command, " ", WriteFile(folder / ("blobs/f" + content), content)));
      hex.push_back(line.substr(0, line.find(' ')));
    }
  }

  std::string Shell(const std::string& line) const {
    return MustExecute({"bash", "-ec", "cd $0; " + line, folder.path()});
  }
  std::string Text(size_t i) const { return Cat(name, ":", hex[i]); }
  std::string Raw(size_t i) const { return FromHex(hex[i]).value_or(""); }
  static Outcome Own(const Server& server, const Strings& arguments,
                     const std::string& input = "") {
    return server.Cli(arguments + Strings{"--catalog", "own"}, input);
  }
  // The indexes of the digests that `export` prints, in their own order.
  std::string Exported(const Server& server) const {
    std::string lines = Own(server, {"export"}).out;
    std::string found;
    for (size_t i = 0; i < hex.size(); ++i) {
      const size_t at = lines.find(Text(i) + "\n");
      if (at == std::string::npos) continue;
      lines.erase(at, Text(i).size() + 1);
      found += Cat(i);
    }
    return found + lines;
  }
  testing::AssertionResult NamesBoth(const std::string& message) const {
    return testing::AssertionResult(message.contains(name) && message.contains("sha256"))
           << message;
  }

  const std::string name = GetParam().algorithm;
  const std::string other = Sample("a").Text();
  Strings hex;
};

TEST_P(OfAlgorithm, EachFrontEndTakesAndGivesItsDigests) {
  const int http_port = FreePort();
  const int redis_port = FreePort();
  const Server& server =
      Serve(HttpOn(http_port) + Strings{"--redis-listen", LoopbackAddress(redis_port)});
  const Api api = ApiFor(server, "own");
  v1::UpdateRequest update;
  update.mutable_add()->set_packed(Raw(0) + Raw(3));
  EXPECT_EQ(api.Update(update).value().added(), 2);
  update.mutable_add()->set_algorithm("sha256");
  EXPECT_TRUE(NamesBoth(Cat(api.Update(update).status())));
  v1::ExistsRequest one;
  one.set_digest(Raw(0));
  EXPECT_TRUE(api.Ask(one).value().exists());
  one.set_digest(std::string(48, 'x'));
  EXPECT_TRUE(FailsWith(api.Ask(one), StatusCode::kInvalidArgument, Cat("has ", Raw(0).size())));
  one.mutable_key()->add_parts("text");
  EXPECT_TRUE(NamesBoth(Cat(api.Ask(one).status())));

  HttpConnection http(http_port);
  EXPECT_TRUE(Replies(
      http.Post("/v1/catalogs/own/update", nlohmann::json{{"add", {Text(1)}}}.dump()), 200));
  EXPECT_TRUE(Replies(http.Get("/v1/catalogs/own/digests/" + hex[1]), 200));
  EXPECT_TRUE(Replies(http.Get("/v1/catalogs/own/digests/" + Text(2)), 404));
  EXPECT_TRUE(NamesBoth(http.Get("/v1/catalogs/own/digests/" + other).body));

  RespConnection redis(redis_port);
  EXPECT_EQ(redis({"SMISMEMBER", "own", hex[0], Text(1), Raw(3), hex[2]}), "*4 :1 :1 :1 :0");
  const Strings replies = redis.Pipeline({{"SREM", "own", hex[0], hex[3]}, {"SADD", "own", other}});
  EXPECT_EQ(replies[0], ":2");
  EXPECT_TRUE(NamesBoth(replies[1]));
  EXPECT_THAT(redis({"SSCAN", "own", "0"}),
              testing::EndsWith(Cat("*1 $", hex[1].size(), " ", hex[1])));

  db(Cat("SELECT artifact_bloom.add('own', ARRAY[artifact_bloom.digest('", Text(2), "', '", name,
         "')])"));
  Sql sql(db.url());
  EXPECT_TRUE(NamesBoth(
      Cat(sql.Try(Cat("SELECT artifact_bloom.digest('", other, "', '", name, "')")).status())));
  EXPECT_THAT(Cat(sql.Try("SELECT artifact_bloom.add('own', '{abc}')").status()),
              HasSubstr(Cat(name, " has ", Raw(0).size())));
  EXPECT_EQ(Exported(server), "12");
  EXPECT_TRUE(Prints(Own(server, {"changes", "--since", "3"}), Cat("4\t+", Text(2), "\n")));
  EXPECT_TRUE(Prints(Own(server, {"diff", hex[0], hex[1], hex[2]}), Cat("+", Text(0), "\n"), 1));
  EXPECT_TRUE(Prints(Own(server, {"check", hex[1]}), Text(1) + "\tpresent\n"));
  EXPECT_TRUE(NamesBoth(Own(server, {"check", other}).err));
  EXPECT_TRUE(NamesBoth(server.Cli({"catalog", "create", "own", "--algorithm", "sha256"}).err));
}

TEST_P(OfAlgorithm, ListingsHashesAndTablesGiveItsDigests) {
  const Server& server = Serve();
  const std::string sums = Shell(Cat(GetParam().command, " blobs/*"));
  EXPECT_TRUE(Prints(Own(server, {"add", "--from", "-"}, sums), "added 4"));
  const Outcome hashed = Own(server, {"diff", "--from", folder / "blobs", "--hash"});
  EXPECT_TRUE(name == "blake3" ? Refuses(hashed, "b3sum") : Prints(hashed));
  EXPECT_TRUE(
      Refuses(Own(server, {"add", "--from", "-"}, Shell("sha256sum --tag blobs/*")), "SHA256"));
  EXPECT_EQ(Exported(server), "0123");

  db(Cat("CREATE TABLE t (sum text); INSERT INTO t VALUES ('", hex[0], "'), ('", other, "')"));
  ASSERT_TRUE(Prints(Admin(
      {"attach", "--catalog", "table", "--algorithm", name, "--table", "t", "--digest", "sum"})));
  db(Cat("INSERT INTO t VALUES (upper('", Text(1), "'))"));
  EXPECT_TRUE(Prints(server.Cli({"diff", "--catalog", "table", hex[0], hex[1]})));
}

TEST_P(OfAlgorithm, ItsStoreIsUploadedToConfirmedFollowedAndCollected) {
  const std::string store = folder / "store";
  const std::string layout = "{hex:0:2}/{hex:2:}";
  const auto path_of = [&](size_t i) {
    return Cat(store, "/", hex[i].substr(0, 2), "/", hex[i].substr(2));
  };
  MustExecute({kProgram, "init", "--database", db.url(), "--catalog", "fed", "--algorithm", name});
  for (size_t i = 0; i < hex.size(); ++i) WriteFile(path_of(i), i == 3 ? "" : Cat(i));
  const Server& server = Serve({"--confirm-url", Cat("own=file://", store, "/", layout), "--sync",
                                "fed=" + store, "--layout", "fed=" + layout});
  ASSERT_TRUE(
      Prints(Own(server, Strings{"upload", "--put-command", "sort >" + folder / "asked"} + hex),
             "uploaded 4"));
  EXPECT_EQ(ReadFile(folder / "asked").size(), 4 * (hex[0].size() + 1));
  ASSERT_TRUE(Prints(server.Cli({"sync", "--catalog", "fed"})));
  EXPECT_TRUE(Prints(server.Cli(Strings{"diff", "--catalog", "fed"} + hex)));

  WriteFile(folder / "manifests/one",
            Cat(R"({"chunks": [")", Text(0), R"(", ")", hex[1], R"(", ")", hex[3], R"("]})"));
  const Strings collect = {
      "collect", "--store", store, "--layout", layout, "--references", folder / "manifests",
      "--grace", "0"};
  EXPECT_TRUE(Prints(Own(server, collect + Strings{"--dry-run"}), Text(2) + "\tretire\n"));
  EXPECT_TRUE(Prints(Own(server, collect), "deleted 1"));
  EXPECT_FALSE(std::filesystem::exists(path_of(2)));
  EXPECT_TRUE(Refuses(Own(server, {"add", hex[2]}), Text(2) + ", so nothing"));
  std::filesystem::remove(path_of(1));
  EXPECT_TRUE(Prints(Own(server, {"check", hex[0], hex[1]}),
                     Cat(Text(0), "\tpresent\n", Text(1), "\tabsent\n"), 1));
}

INSTANTIATE_TEST_SUITE_P(Catalogs, OfAlgorithm,
                         testing::Values(HashProgram{"md5", "md5sum"},
                                         HashProgram{"sha1", "sha1sum"},
                                         HashProgram{"blake3", "b3sum"}),
                         [](const auto& test) { return test.param.algorithm; });

using Casync = System;

TEST_F(Casync, AStoreAtRestIsCollectedAndItsOtherArchiveStillExtracts) {
  const Server& server = Serve();
  const auto shell = [&](const std::string& script) {
    return Execute({"bash", "-ec", "cd $0; PATH=" BINARY_DIR ":$PATH\n" + script, folder.path()},
                   {.environment = {"ARTIFACT_BLOOM_SERVER=" + server.address()}});
  };
  ASSERT_TRUE(Prints(
      shell("seq 300000 >old; seq 100000 400000 >new; mkdir indexes\n"
            "for f in old new; do casync make --store=store.castr indexes/$f.caibx $f; done\n"
            "rm indexes/old.caibx; cp -r store.castr control.castr\n"
            "casync gc --store=control.castr indexes/new.caibx")));
  const Outcome collected = shell(BlocksOf(SectionOf("algorithms.md", "## A casync store"), "sh"));
  EXPECT_TRUE(Prints(collected, "deleted"));
  EXPECT_THAT(collected.out, Not(HasSubstr("deleted 0")));
  EXPECT_TRUE(
      Prints(shell("casync extract --store=store.castr indexes/new.caibx out; cmp out new\n"
                   "chunks() { find $1 -name '*.cacnk' -printf '%P\\n' | sort; }\n"
                   "diff <(chunks store.castr) <(chunks control.castr)")));
}

}  // namespace
}  // namespace artifact_bloom
