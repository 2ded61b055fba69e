#include "tests/system/restic_fixture.h"
#include "tests/tools/minio_fixture.h"

namespace artifact_bloom {
namespace {

using TwoStores = Minio;

TEST_F(TwoStores, WithDifferentKeysAreFollowedByOneServerAndOneIsAResticRepository) {
  StartMinio();
  Put({"oci/blobs/sha256/" + Sample("a").Hex()});
  const std::string second = LoopbackAddress(FreePort());
  const Process second_minio(
      {"minio", "server", "--address", second, folder / "second"},
      {.environment = {"MINIO_ROOT_USER=backups", "MINIO_ROOT_PASSWORD=backups-secret",
                       "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
                       "HOME=" + folder / "home"}});
  ASSERT_TRUE(Eventually(
      [&] { return HttpGet("http://" + second + "/minio/health/cluster").status == 200; }));
  Restic restic("s3:http://" + second + "/backups/host",
                {"AWS_ACCESS_KEY_ID=backups", "AWS_SECRET_ACCESS_KEY=backups-secret"});

  WriteFile(folder / "keys",
            "[images]\naws_access_key_id = tester\naws_secret_access_key = tester-secret\n"
            "[backups]\naws_access_key_id = backups\naws_secret_access_key = backups-secret\n");
  WriteFile(folder / "serve.toml",
            Cat("[feeds.images]\nsource = 's3://store/oci'\nprofile = 'images'\nendpoint = '",
                endpoint, "'\n[feeds.packs]\nsource = 's3://backups/host'\nprofile = 'backups'\n",
                "endpoint = 'http://", second, "'\nregion = 'us-east-1'\nmax-removal = 100\n",
                "layouts = ['", Restic::kLayout, "']\n"));
  const Server& server = Serve({"--config", folder / "serve.toml"},
                               {.environment = {"AWS_SHARED_CREDENTIALS_FILE=" + folder / "keys"}});
  restic.ExpectFollowedBy(server, "packs");
  EXPECT_TRUE(Prints(server.Cli({"check", "--catalog", "images", Sample("a").Hex()}), "present"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
}

}  // namespace
}  // namespace artifact_bloom
