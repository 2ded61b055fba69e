#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Installed : public System {
 public:
  Installed() { MustExecute({"cmake", "--install", BINARY_DIR, "--prefix", folder.path()}); }
};

TEST_F(Installed, ProtosCompileAndTheExampleInCppWorks) {
  const std::string protos = folder / "share/artifact-bloom/proto";
  MustExecute({"protoc", "-I", protos, "--cpp_out", folder.path(),
               protos + "/artifact_bloom/v1/catalog.proto"});
  const Server& server = Serve();
  const Digest uploaded = Sha256::Of("uploaded");
  ASSERT_TRUE(IsOk(server->Update({&uploaded, 1})));

  EXPECT_TRUE(Prints(Execute({BINARY_DIR "/exists_example", server.address(), uploaded.Hex()}),
                     "present at version 1"));
  EXPECT_TRUE(Prints(Execute({BINARY_DIR "/exists_example", server.address(), Sample("a").Hex()}),
                     "absent", 1));
}

TEST_F(Installed, CompletionKnowsCommandsAndOptions) {
  const auto complete = [&](const std::string& words) {
    return MustExecute({"bash", "-c",
                        Cat("source ", folder / "share/bash-completion/completions/artifact-bloom",
                            "; COMP_WORDS=(x ", words,
                            "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _artifact_bloom ",
                            folder / "bin/artifact-bloom", "; echo ${COMPREPLY[*]}")});
  };
  EXPECT_EQ(complete("re"), "remove replace rebuild reconcile\n");
  EXPECT_EQ(complete("catalog d"), "drop\n");
  EXPECT_EQ(complete("snapshot v"), "verify\n");
  EXPECT_EQ(complete("serve --read-only --snap"), "--snapshot-dir\n");
  EXPECT_EQ(complete("snapshot build --out"), "--output\n");
  EXPECT_TRUE(std::filesystem::exists(folder / "lib/systemd/system/artifact-bloom.service"));
}

}  // namespace

}  // namespace artifact_bloom
