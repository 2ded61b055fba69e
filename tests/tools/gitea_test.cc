#include "tests/system/attach_fixture.h"

// The Gitea recipes of docs/attach.md, against the real program.

namespace artifact_bloom {
namespace {

class Gitea : public Attached {
 public:
  void SetUp() override {
    MakeUnprivileged(folder.path());
    const std::string user(Trim(MustExecute({"id", "-un"}, launch)));
    const std::string at_once =
        "ENABLED = true\nOLDER_THAN = 1s\nLAST_UPDATED_MORE_THAN_AGO = 1s\n";
    MakeUnprivileged(WriteFile(
        settings, Cat("RUN_USER = ", user, "\nWORK_PATH = ", folder.path(),
                      "\n[database]\nDB_TYPE = postgres\nHOST = ", LoopbackAddress(db.port()),
                      "\nNAME = postgres\nUSER = app\n[security]\nINSTALL_LOCK = true\n"
                      "PASSWORD_HASH_ALGO = pbkdf2_v1\n[server]\nOFFLINE_MODE = true\nDISABLE_SSH "
                      "= true\nLFS_START_SERVER = true\n"
                      "HTTP_ADDR = 127.0.0.1\nDOMAIN = 127.0.0.1\nHTTP_PORT = ",
                      port, "\n[cron.update_checker]\nENABLED = false\n[cron.cleanup_packages]\n",
                      at_once, "[cron.gc_lfs]\n", at_once)));
    MustExecute({"gitea", "-c", settings, "migrate"}, launch);
    MustExecute({"gitea", "-c", settings, "admin", "user", "create", "--admin", "--username",
                 "tester", "--password", "tester-secret", "--email", "tester@example.com"},
                launch);
    gitea = std::make_unique<Process>(Strings{"gitea", "-c", settings, "web"}, launch);
    ASSERT_TRUE(Eventually([&] { return IsListening(port) || !gitea->IsRunning(); }));
    ASSERT_TRUE(gitea->IsRunning()) << gitea->out() << gitea->err();
  }

  std::string Call(const std::string& method, const std::string& path,
                   const std::string& body = "") const {
    return MustExecute({"curl", "--silent", "--fail-with-body", "--user", "tester:tester-secret",
                        "-X", method, "-H",
                        body.starts_with('{') ? "Content-Type: application/json"
                                              : "Content-Type: application/octet-stream",
                        "--data-binary", "@-", Cat("http://", LoopbackAddress(port), path)},
                       {.input = body});
  }
  // Returns its id.
  std::string NewRepository(const std::string& name) const {
    return nlohmann::json::parse(Call("POST", "/api/v1/user/repos",
                                      Cat(R"({"auto_init":true,"name":")", name, "\"}")))["id"]
        .dump();
  }
  // The content of Sample("a", i).
  static std::string Content(int i) { return Cat("a:", i); }
  void PushLfs(const std::string& repository, int i) const {
    Call("PUT",
         Cat("/tester/", repository, ".git/info/lfs/objects/", Sample("a", i).Hex(), "/",
             Content(i).size()),
         Content(i));
  }
  // Runs one of Gitea's collectors until the catalog is as expected.
  bool Collects(const std::string& task, const Api& api, const std::string& expected) const {
    return Eventually([&] {
      Call("POST", "/api/v1/admin/cron/" + task);
      std::this_thread::sleep_for(200ms);
      return LiveIn(api) == expected;
    });
  }

  const int port = FreePort();
  const std::string settings = folder / "app.ini";
  const Launch launch{.environment = {"HOME=" + folder.path().string()}, .unprivileged = true};
  std::unique_ptr<Process> gitea;
};

TEST_F(Gitea, LfsPackagesAndRepositoryKeysFollowUploadsDeletionsAndCollectors) {
  const std::string first = NewRepository("first");
  const std::string second = NewRepository("second");
  PushLfs("first", 0);
  ASSERT_TRUE(Prints(Attach("lfs_meta_object", "oid", {"--catalog", "lfs"}), "1 digests"));
  ASSERT_TRUE(Prints(Attach("lfs_meta_object", "artifact_bloom.key(repository_id::text, oid)",
                            {"--catalog", "scoped"})));
  ASSERT_TRUE(Prints(Attach("package_blob", "hash_sha256", {"--catalog", "packages"})));
  const Server& server = Serve();
  const Api lfs = ApiFor(server, "lfs");
  const Api packages = ApiFor(server, "packages");
  const auto has = [&](const std::string& repository, int i) {
    return ApiFor(server, "scoped")
        .Has(DigestOfKey({repository, Sample("a", i).Hex()}, KeyNormalization::kNone).value(),
             Latest());
  };

  PushLfs("first", 1);
  PushLfs("second", 1);
  EXPECT_EQ(LiveIn(lfs), "01");
  EXPECT_TRUE(has(first, 0) && has(first, 1) && has(second, 1) && !has(second, 0));
  Call("DELETE", "/api/v1/repos/tester/first");
  EXPECT_EQ(LiveIn(lfs), "1");
  EXPECT_TRUE(!has(first, 1) && has(second, 1));
  // No commit points to the object.
  EXPECT_TRUE(Collects("gc_lfs", lfs, ""));
  EXPECT_FALSE(has(second, 1));

  for (const int i : {2, 3})
    Call("PUT", Cat("/api/packages/tester/generic/tool/", i, "/file"), Content(i));
  EXPECT_EQ(LiveIn(packages), "23");
  Call("DELETE", "/api/packages/tester/generic/tool/2");
  EXPECT_EQ(LiveIn(packages), "23");
  EXPECT_TRUE(Collects("cleanup_packages", packages, "3"));

  // Gitea's own migration leaves the catalogs as they are.
  gitea->Stop(SIGTERM);
  MustExecute({"gitea", "-c", settings, "migrate"}, launch);
  for (const char* catalog : {"lfs", "scoped", "packages"}) {
    EXPECT_TRUE(Prints(Admin({"reconcile", "--catalog", catalog}), "0 missing, 0 surplus"));
  }
}

}  // namespace

}  // namespace artifact_bloom
