#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Grpcurl = System;

TEST_F(Grpcurl, WorksThroughReflectionAlone) {
  const Server& server = Serve();
  const auto call = [&](const std::string& method, const std::string& json) {
    return Execute(
        {"grpcurl", "-plaintext", "-emit-defaults", "-d", json, server.address(), method});
  };
  const std::string hex = Sample("a").Hex();
  const std::string exists = "artifact_bloom.v1.ExistenceService/Exists";
  EXPECT_TRUE(Prints(call(exists, R"({"digest_text": ")" + hex + "\"}"), R"("exists": false)"));
  EXPECT_TRUE(Prints(
      call("artifact_bloom.v1.CatalogService/Update", R"({"add": {"texts": [")" + hex + "\"]}}")));
  EXPECT_TRUE(Prints(call(exists, R"({"digest_text": ")" + hex + "\"}"), R"("exists": true)"));
  EXPECT_THAT(call(exists, R"({"digest": ")" + hex + "\"}").err, HasSubstr("digest_text"));
  EXPECT_TRUE(Prints(call("grpc.health.v1.Health/Check", "{}"), "SERVING"));
}

}  // namespace

}  // namespace artifact_bloom
