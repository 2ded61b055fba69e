#include "sources/collection/bucket_folder.h"
#include "tests/system/soak_fixture.h"
#include "tests/tools/minio_fixture.h"

namespace artifact_bloom {
namespace {

class CollectBucket : public Minio {
 public:
  void SetUp() override {
    // No other thread runs yet.
    for (const std::string& variable : As().environment) {
      const size_t equals = variable.find('=');
      // NOLINTNEXTLINE(concurrency-mt-unsafe)
      setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
    }
    bucket = std::make_unique<BucketFolder>(S3Bucket::Open("store").value(), "");
    StartMinio();
  }

  void Change(HttpRequest::Method method, const std::string& key, const std::string& content = "") {
    const HttpResponse response =
        bucket->Send({method, key, absl::Now(), 600s, content}, {}).value();
    if (response.status / 100 != 2) throw std::runtime_error(Cat(key, ": ", response.body));
  }
  void Write(const std::string& key, const std::string& content) {
    Change(HttpRequest::Method::kPut, key, content);
  }
  std::optional<std::string> Read(const std::string& key) {
    HttpResponse response = bucket->Get(key, "", {}, {}).value();
    if (response.status != 200 && response.status != 404) throw std::runtime_error(response.body);
    return response.status == 200 ? std::optional(std::move(response.body)) : std::nullopt;
  }

  static std::string KeyOf(int i) { return "chunks/" + Sample("a", i).Hex(); }
  // The store and the catalog have the blobs 0 to 4, and a manifest refers to all but the last.
  const Server& Fill() {
    for (int i = 0; i < 5; ++i) Write(KeyOf(i), Cat("a:", i));
    Write("manifests/backup", HexLines(Pick("0123")));
    Add("a", 5);
    return Serve();
  }
  static Strings Command(const Server& server, const Strings& options) {
    return Strings{kProgram,       "collect",
                   "--server",     server.address(),
                   "--store",      "s3://store/chunks",
                   "--layout",     "{hex}",
                   "--references", "s3://store/manifests"} +
           options;
  }

  // A collector's delete is held up on its way, and the collector is frozen. It arrives after a
  // successor has deleted the blob, and an uploader has put it again.
  bool SurvivesALateDelete(const Server& server) {
    Proxy network(std::stoi(address.substr(address.find(':') + 1)));
    network.Hold("DELETE /store/" + KeyOf(4));
    Launch through_it = As();
    through_it.environment[0] = "AWS_ENDPOINT_URL=http://" + LoopbackAddress(network.port());
    Process frozen(Command(server, {"--grace", "0", "--ttl", "1s"}), through_it);
    EXPECT_TRUE(Eventually([&] { return network.is_holding(); })) << frozen.err();
    kill(frozen.pid(), SIGSTOP);
    EXPECT_TRUE(Prints(Execute(Command(server, {}), As()), "deleted 1"));

    TestLease lease = TestLease::Open(server.api());
    Write(KeyOf(4), "a:4");
    EXPECT_EQ(lease.Add(server.api(), Pick("4")).value().added(), 1);
    EXPECT_TRUE(IsOk(lease.Close(server.api())));
    network.Hold("");
    kill(frozen.pid(), SIGCONT);
    EXPECT_TRUE(Refuses(frozen.Wait(), "took over"));
    return Read(KeyOf(4)).has_value();
  }

  std::unique_ptr<BucketFolder> bucket;
};

TEST_F(CollectBucket, RetiresAuditsFollowsManifestsAndDeletes) {
  const Server& server = Fill();
  const std::string manifest = Cat(R"({"schemaVersion": 2, "layers": [")", Sample("a", 3).Text(),
                                   "\"]}", std::string(300, ' '));
  const Digest of_manifest = Sha256::Of(manifest);
  Write("chunks/" + of_manifest.Hex(), manifest);
  ASSERT_TRUE(IsOk(server->Update({&of_manifest, 1})));
  // It is read in several ranges, and the last of them ends with it.
  const std::string references = HexLines(Pick("12")) + of_manifest.Hex();
  Write("manifests/backup", std::string((4 << 20) - references.size(), '\n') + references);
  Write("manifests/a b+c/.first", Sample("a", 0).Hex());
  Write("manifests/empty", "");
  Write("manifests/notes/README", "Do not touch.");
  const Strings untouched = {KeyOf(4) + ".part", "chunks-old/" + Sample("a", 5).Hex()};
  for (const std::string& key : untouched) Write(key, "x");

  EXPECT_TRUE(Refuses(Execute(Command(server, {}), As()),
                      "s3://store/manifests/notes/README: it names no digest"));
  const Strings command = Command(server, {"--ignore-references", "notes"});
  EXPECT_TRUE(Prints(Execute(command, As()), "retired 1, revived 0, deleted 0"));
  EXPECT_THAT(Read("chunks/.artifact-bloom-store").value_or(""), HasSubstr("catalog default"));
  db(SqlToLetPass("1 day"));
  Change(HttpRequest::Method::kDelete, KeyOf(2));
  const Outcome second = Execute(command, As());
  EXPECT_TRUE(Prints(second, Sample("a", 2).Text() + "\tlost\nretired 0, revived 0, deleted 1", 1));
  EXPECT_THAT(second.err, HasSubstr("stray files in the store: 1"));
  EXPECT_EQ(DigitsOf(server->Ask(Samples("a", 5), Latest()).value().exists), "013");
  EXPECT_FALSE(Read(KeyOf(4)));
  for (const std::string& key : untouched) EXPECT_TRUE(Read(key));
}

TEST_F(CollectBucket, RefusesOneWithoutCredentialsAndSaysThatAVersionedOneFreesNothing) {
  const Server& server = Fill();
  ASSERT_TRUE(Prints(Curl(
      {"-X", "PUT", endpoint + "/store?policy=", "--data-binary",
       R"({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*",)"
       R"("Action": "s3:*", "Resource": ["arn:aws:s3:::store", "arn:aws:s3:::store/*"]}]})"})));
  const Launch anonymous = {.environment = {"AWS_ENDPOINT_URL=" + endpoint}};
  EXPECT_TRUE(Prints(Execute(Command(server, {"--dry-run"}), anonymous), "would retire 1"));
  EXPECT_TRUE(Refuses(Execute(Command(server, {"--grace", "0"}), anonymous), "needs credentials"));
  EXPECT_TRUE(Read(KeyOf(4)));

  ASSERT_TRUE(Prints(
      Curl({"-X", "PUT", endpoint + "/store?versioning=", "--data-binary",
            "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"})));
  const Outcome versioned = Execute(Command(server, {"--grace", "0"}), As());
  EXPECT_TRUE(Prints(versioned, "deleted 1"));
  EXPECT_THAT(versioned.err, HasSubstr("is versioned"));
}

TEST_F(CollectBucket, ALateDeleteIsRefused) { EXPECT_TRUE(SurvivesALateDelete(Fill())); }

TEST_F(CollectBucket, ALateDeleteLosesTheBlobIfTheSuccessorDoesNotWaitForTheStoresClock) {
  const Server& server = Fill();
  db(
      db("SELECT replace(pg_get_functiondef('artifact_bloom.report_run'::regproc), "
         "'p.has_unknown_predecessor', 'false')"));
  // On a machine that stalls, the delete may expire by itself.
  EXPECT_TRUE(Eventually([&] { return !SurvivesALateDelete(server) || HasFailure(); }));
}

TEST_F(CollectBucket, AllBackupsRestoreWhileCollectorsAreFrozenAndResumed) {
  const auto remove = [this](const std::string& key) { Change(HttpRequest::Method::kDelete, key); };
  ExpectEveryBackupToRestore(
      *this, {std::bind_front(&CollectBucket::Write, this),
              std::bind_front(&CollectBucket::Read, this), remove, "s3://store/", As()});
}

}  // namespace

}  // namespace artifact_bloom
