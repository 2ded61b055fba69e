#pragma once

#include "sources/store/s3_bucket.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {

// A real MinIO with the bucket "store", once it is started.
class Minio : public System {
 public:
  void StartMinio(const Strings& settings = {}) {
    minio = std::make_unique<Process>(
        Strings{"minio", "server", "--address", address, folder / "minio"},
        Launch{.environment =
                   settings + Strings{"MINIO_ROOT_USER=tester", "MINIO_ROOT_PASSWORD=tester-secret",
                                      "MINIO_UPDATE=off", "MINIO_BROWSER=off",
                                      "MINIO_CALLHOME_ENABLE=off", "HOME=" + folder / "home"}});
    ASSERT_TRUE(Eventually([&] {
      return Curl({"-X", "PUT", endpoint + "/store"}).exit_code == 0 || !minio->IsRunning();
    }));
    ASSERT_TRUE(minio->IsRunning()) << minio->err();
  }

  static Outcome Curl(const Strings& arguments) {
    return Execute(Strings{"curl", "--silent", "--fail", "--fail-early", "--aws-sigv4",
                           "aws:amz:us-east-1:s3", "--user", "tester:tester-secret", "-H",
                           "x-amz-content-sha256: UNSIGNED-PAYLOAD"} +
                   arguments);
  }

  void Put(const Strings& keys) const {
    Strings arguments = {"-X", "PUT", "--data-binary", "x"};
    for (const std::string& key : keys)
      arguments.push_back(Cat(endpoint, "/store/", EncodeS3Key(key)));
    ASSERT_TRUE(Prints(Curl(arguments)));
  }

  Launch As(const std::string& secret = "tester-secret") const {
    return {.environment = {"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=tester",
                            "AWS_SECRET_ACCESS_KEY=" + secret}};
  }

  const std::string address = LoopbackAddress(FreePort());
  const std::string endpoint = "http://" + address;
  std::unique_ptr<Process> minio;
};

}  // namespace artifact_bloom
