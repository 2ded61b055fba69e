#include "tests/tools/minio_fixture.h"

namespace artifact_bloom {
namespace {

TEST_F(Minio, IsListedOverSeveralPages) {
  StartMinio();
  Strings keys = {"my cache+é/ac/" + Sample("action").Hex(),
                  "my cache+é-old/cas/" + Sample("old").Hex()};
  for (const Digest& digest : Samples("a", 2100)) keys.push_back("my cache+é/cas/" + digest.Hex());
  Put(keys);
  const Server& server = Serve();
  const auto add = [&](const char* source, const Launch& launch) {
    return Program({"add", "--from", source, "--server", server.address()}, launch);
  };
  EXPECT_TRUE(Prints(add("s3://store/my cache+é", As()), "read 2100, added 2100"));
  EXPECT_EQ(server->CountPresent(Samples("a", 3000)), 2100);
  const Server& syncing = Start(db.url(), {"--sync", "synced=s3://store/my cache+é"}, As());
  ASSERT_TRUE(Reaches(syncing, "sync_count_total", 1, "synced"));
  EXPECT_TRUE(syncing.Cli({"export", "--catalog", "synced"}).out == server.Cli({"export"}).out);
  EXPECT_TRUE(Refuses(add("s3://store", As("wrong-secret")), "SignatureDoesNotMatch"));
  EXPECT_TRUE(Refuses(add("s3://nowhere", As()), "NoSuchBucket"));
}

TEST_F(Minio, ConfirmsDigestsAndAMissingBucketIsNotAbsence) {
  StartMinio();
  Put({"blobs/" + Sample("a").Text()});
  Add("a", 2);
  const Server& server = Serve({"--confirm-url", "s3://store/blobs/{digest}"}, As());
  EXPECT_THAT(server->Ask(Samples("a", 3)).value().exists, ElementsAre(1, 0, 0));
  EXPECT_EQ(server.Metric("store_drift_count_total"), 1);
  EXPECT_TRUE(FailsWith(Serve({"--confirm-url", "s3://nowhere/{hex}"}, As())->Ask(Samples("a", 1)),
                        StatusCode::kUnavailable, "bucket"));
  EXPECT_TRUE(FailsWith(
      Serve({"--confirm-url", "s3://store/{hex}"}, As("wrong-secret"))->Ask(Samples("a", 1)),
      StatusCode::kUnavailable, "403"));
}

}  // namespace

}  // namespace artifact_bloom
