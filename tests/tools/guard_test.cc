#include <absl/strings/str_replace.h>

#include "tests/tools/guard_fixture.h"

namespace artifact_bloom {
namespace {

class Guards : public GuardedRegistry {
 public:
  // Prints the response with its headers, and then its status on a line of its own.
  static Outcome Request(const std::string& url, const Strings& options, bool logs_in = true) {
    return Execute(Strings{"curl", "--silent", "--include", "--write-out", "\n=%{http_code}=",
                           "--header", "Accept: application/vnd.oci.image.manifest.v1+json", url} +
                   options + (logs_in ? Strings{"--user", DockerRegistry::kLogin} : Strings()));
  }
  std::string Url(const std::string& path) const { return Cat("http://", guard->address(), path); }
  Outcome PutManifest(const OciImage& image, const std::string& name, bool logs_in = true) const {
    return Request(Url("/v2/" + name),
                   {"--request", "PUT", "--data-binary", image.Content(image.digest()), "--header",
                    "Content-Type: application/vnd.oci.image.manifest.v1+json"},
                   logs_in);
  }
  std::string BlobFile(const Digest& digest) const {
    return Cat(root, "/docker/registry/v2/blobs/sha256/", digest.Hex().substr(0, 2), "/",
               digest.Hex(), "/data");
  }

  // The registry's cache then still has all of the image.
  void PushDeleteAndCollect(const OciImage& image) {
    ASSERT_TRUE(Prints(user->PushWithCrane(image, "app:1")));
    ASSERT_TRUE(Prints(user->Delete("app", image)));
    ASSERT_TRUE(Prints(Collect({"--delete-untagged"}), Cat("deleted ", image.blobs().size())));
  }
  void ExpectThatWhatWasCollectedComesBackWhole() {
    StartRegistry();
    StartGuard();
    PushDeleteAndCollect(index);
    EXPECT_THAT(StoredBlobs(), testing::IsEmpty());
    EXPECT_THAT(LinkedBlobs(), testing::IsEmpty());
    const std::string path = "/v2/app/blobs/" + Sha256::Of("base").Text();
    EXPECT_FALSE(Prints(Request(Cat("http://", registry->address(), path), {"--head"}), "=404="));
    EXPECT_TRUE(Prints(Request(Url(path), {"--head"}), "=404="));
    // The second push finds every blob stored, and in the cache of a repository that has no links.
    ASSERT_TRUE(Prints(user->PushWithSkopeo(index, "other:1")));
    ASSERT_TRUE(Prints(user->PushWithCrane(index, "app:1")));
    registry->Restart();
    EXPECT_EQ(user->Pull("other:1", index) + user->Pull("app:1", index), "");
    EXPECT_EQ(LinkedBlobs(), index.blobs());
  }

  const OciImage image{"image", {{"base", "own"}}};
  const OciImage index{"index", {{"base", "for amd64"}, {"base", "for arm64"}}};
};

TEST_F(Guards, WhatWasCollectedFromAFolderComesBackWholeDespiteTheRegistrysCache) {
  ExpectThatWhatWasCollectedComesBackWhole();
}

TEST_F(Guards, WhatWasCollectedFromABucketComesBackWholeDespiteTheRegistrysCache) {
  UseBucket();
  ExpectThatWhatWasCollectedComesBackWhole();
}

TEST_F(Guards, RefuseAManifestAndAMountOfWhatIsGone) {
  StartRegistry();
  StartGuard();
  PushDeleteAndCollect(image);
  EXPECT_TRUE(Prints(PutManifest(image, "app/manifests/1"), "MANIFEST_BLOB_UNKNOWN"));
  EXPECT_TRUE(Prints(
      Request(Url(Cat("/v2/other/blobs/uploads/?from=app&mount=", Sha256::Of("base").Text())),
              {"--request", "POST"}),
      "=202="));
  EXPECT_THAT(LinkedBlobs(), testing::IsEmpty());
  EXPECT_EQ(server->api().GetStatus()->digest_count(), 0);
}

TEST_F(Guards, HoldABlobForAWindowAfterAClientHasHeardOfIt) {
  StartRegistry();
  ASSERT_TRUE(Prints(RegistryUser(registry->address()).PushWithCrane(image, "app:1")));
  StartGuard({"--window", "1h"});
  ASSERT_TRUE(Prints(server->Cli({"add", "--from", root})));
  ASSERT_TRUE(
      Prints(Request(Url("/v2/app/blobs/" + Sha256::Of("own").Text()), {"--head"}), "=200="));
  ASSERT_TRUE(Prints(user->Delete("app", image)));
  // Not even a guard that has ended gives it up.
  EXPECT_EQ(guard->process().Stop(SIGTERM).exit_code, 0);
  EXPECT_TRUE(Prints(Collect({"--max-wait", "200ms"}), "retired 4, revived 0, deleted 0"));
  guard->Start();
  EXPECT_TRUE(Prints(PutManifest(image, "app/manifests/2"), "=201="));
  EXPECT_EQ(server->api().GetStatus()->digest_count(), 4);
}

TEST_F(Guards, AnUploadSparesARetiredBlobOfAnotherRepositoryButOnlyForWhoMayPush) {
  StartRegistry();
  StartGuard();
  ASSERT_TRUE(Prints(user->PushWithCrane(image, "app:1")));
  ASSERT_TRUE(Prints(user->Delete("app", image)));
  ASSERT_TRUE(Prints(Execute(CollectCommand({"--force"})), "retired 4"));
  const auto retired = [&] { return db("SELECT retired_count FROM artifact_bloom.catalogs"); };
  const std::string upload = Url("/v2/other/blobs/uploads/x?digest=" + Sha256::Of("own").Text());
  const Outcome anonymous = Request(upload, {"--request", "PUT"}, /*logs_in=*/false);
  EXPECT_TRUE(Prints(anonymous, "=401="));
  EXPECT_TRUE(Prints(anonymous, R"(Basic realm="basic-realm")"));
  EXPECT_TRUE(Prints(PutManifest(image, "app/manifests/1", /*logs_in=*/false), "=401="));
  EXPECT_EQ(retired(), "4");
  // This upload fails, so its digest stays absent.
  EXPECT_TRUE(Prints(Request(upload, {"--request", "PUT"}), "BLOB_UPLOAD_"));
  EXPECT_EQ(retired(), "3");
  EXPECT_EQ(server->api().GetStatus()->digest_count(), 0);
}

TEST_F(Guards, AHeadOfAManifestWritesNoLinkWhileACollectorIsDeletingIt) {
  StartRegistry();
  StartGuard({"--window", "200ms", "--timeout", "300ms"});
  ASSERT_TRUE(Prints(user->PushWithSkopeo(image, "app@" + image.digest().Text())));
  ASSERT_TRUE(Prints(Execute(CollectCommand({"--force", "--delete-untagged"})), "retired 4"));
  // The collector has claimed the manifest and removed its links, and has yet to delete its blob.
  db(Cat("UPDATE artifact_bloom.garbage SET is_claimed = true WHERE digest = '\\x",
         image.digest().Hex(),
         "'; UPDATE artifact_bloom.catalogs SET retired_count = 3, claimed_count = 1"));
  for (const char* links : {"_layers", "_manifests/revisions"}) {
    std::filesystem::remove_all(Cat(root, "/docker/registry/v2/repositories/app/", links,
                                    "/sha256/", image.digest().Hex()));
  }
  Request(Url("/v2/app/manifests/" + image.digest().Text()), {"--head"});
  EXPECT_FALSE(LinkedBlobs().contains(image.digest()));
}

TEST_F(Guards, PullsGoOnWhileTheServerIsDownAndPushesAreToldToRetry) {
  StartRegistry();
  StartGuard({"--window", "200ms", "--timeout", "300ms"});
  ASSERT_TRUE(Prints(user->PushWithSkopeo(image, "app:1")));
  server->Stop();
  EXPECT_EQ(user->Pull("app:1", image), "");
  EXPECT_TRUE(Prints(Request(Url("/v2/app/manifests/1"), {"--head"}), "=200="));
  const Outcome refused = PutManifest(image, "app/manifests/2");
  EXPECT_TRUE(Prints(refused, "=503="));
  EXPECT_TRUE(Prints(refused, "Retry-After"));
  EXPECT_THAT(guard->Get("/metrics").body, HasSubstr("guard_unheld_heads_total 1"));
  EXPECT_EQ(guard->Get("/readyz").status, 200);
  server->Start();
  EXPECT_TRUE(
      Eventually([&] { return PutManifest(image, "app/manifests/2").out.contains("=201="); }));
}

TEST_F(Guards, APushGoesOnUnderANewLeaseWhenItsOwnIsRevoked) {
  StartRegistry();
  StartGuard({"--window", "1h"});
  ASSERT_TRUE(Prints(server->Cli({"lease", "revoke", "--all"})));
  EXPECT_TRUE(Prints(user->PushWithSkopeo(image, "app:1")));
}

TEST_F(Guards, StreamALargeLayerInFlatMemoryAndLetItFinishDuringADrain) {
  StartRegistry();
  StartGuard();
  const OciImage large("large", {{std::string(200 << 20, 'x')}});
  ASSERT_TRUE(Prints(user->PushWithCrane(large, "app:1")));
  const std::string pulled = folder / "pulled";
  Process pull({"curl", "--silent", "--fail", "--limit-rate", "100M", "--user",
                DockerRegistry::kLogin, "--output", pulled,
                Url("/v2/app/blobs/" + Sha256::Of(std::string(200 << 20, 'x')).Text())});
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(pulled); }));
  EXPECT_LT(guard->process().Figure("VmHWM"), 60 << 10);
  EXPECT_EQ(guard->process().Stop(SIGTERM).exit_code, 0);
  EXPECT_TRUE(Prints(pull.Wait()));
  EXPECT_EQ(std::filesystem::file_size(pulled), 200 << 20);
}

TEST_F(Guards, TwoServeOneRegistryAndOneOfThemSpeaksTls) {
  Issue("ca");
  Issue("guard", "ca");
  StartRegistry();
  StartGuard();
  const RegistryGuard secure(*registry, server->address(),
                             Identity("guard") + Strings{"--window", "200ms"});
  ASSERT_TRUE(Prints(RegistryUser(secure.address()).PushWithSkopeo(index, "app:1")));
  EXPECT_TRUE(Prints(Request(Cat("https://", secure.address(), "/v2/app/blobs/uploads/"),
                             {"--cacert", folder / "ca.pem", "--request", "POST"}),
                     "https://" + secure.address()));
  EXPECT_TRUE(Prints(Collect(), "retired 0"));
  EXPECT_EQ(user->Pull("app:1", index), "");
}

TEST_F(Guards, NameWhatIsWrongWithTheirOptions) {
  const auto error_of = [](const Strings& options) {
    const Outcome outcome = Execute(Strings{kGuardProgram, "--listen", "127.0.0.1:0"} + options);
    EXPECT_EQ(outcome.exit_code, 2);
    return outcome.err;
  };
  EXPECT_THAT(error_of({}), HasSubstr("--upstream"));
  EXPECT_THAT(error_of({"--upstream", "http://me:hidden@127.0.0.1:1"}),
              testing::AllOf(HasSubstr("no user"), Not(HasSubstr("hidden"))));
  EXPECT_THAT(error_of({"--upstream", "http://127.0.0.1:1", "--tls-cert", folder / "none"}),
              HasSubstr("no such file"));
}

using CollectRegistry = Guards;

TEST_F(CollectRegistry, KeepsWhatARepositoryHasAndRemovesTheUntaggedOnlyOnRequest) {
  StartRegistry();
  StartGuard();
  const OciImage old("old", {{"base", std::string(5000, 'o')}});
  const OciImage signature("signature", {{"signs the image"}}, &image);
  const OciImage old_signature("old signature", {{"signs the old one"}}, &old);
  for (const auto& [pushed, name] : std::vector<std::pair<const OciImage*, std::string>>{
           {&old, "app:1"}, {&image, "app:1"}, {&index, "app:_uploads"}}) {
    ASSERT_TRUE(Prints(user->PushWithSkopeo(*pushed, name)));
  }
  for (const OciImage* referrer : {&signature, &old_signature})
    ASSERT_TRUE(Prints(user->PushWithSkopeo(*referrer, "app@" + referrer->digest().Text())));
  EXPECT_TRUE(Prints(Collect(), "retired 0"));

  const std::set<Digest> kept = BlobsOf({&image, &index, &signature});
  uint64_t garbage_bytes = 0;
  for (const Digest& blob : StoredBlobs())
    garbage_bytes += kept.contains(blob) ? 0 : std::filesystem::file_size(BlobFile(blob));
  EXPECT_TRUE(Prints(Collect({"--delete-untagged", "--dry-run", "--json"}),
                     Cat(R"("freed_bytes":)", garbage_bytes)));
  EXPECT_TRUE(Prints(Collect({"--delete-untagged"}), "freed " + HumanBytes(garbage_bytes)));
  EXPECT_EQ(StoredBlobs(), kept);
  EXPECT_EQ(LinkedBlobs(), kept);
  EXPECT_FALSE(exists(std::filesystem::path(BlobFile(old.digest())).parent_path()));
  registry->Restart();
  EXPECT_EQ(user->Pull("app:1", image) + user->Pull("app:_uploads", index), "");
}

TEST_F(CollectRegistry, RefusesAManifestOrATagThatItCannotRead) {
  StartRegistry();
  StartGuard();
  ASSERT_TRUE(Prints(user->PushWithCrane(image, "app:1")));
  const std::string manifest = image.Content(image.digest());
  WriteFile(BlobFile(image.digest()), manifest.substr(0, manifest.size() / 2));
  EXPECT_TRUE(Refuses(Collect(), "does not have the digest of its name"));
  std::filesystem::remove(BlobFile(image.digest()));
  EXPECT_TRUE(Refuses(Collect(), "it is missing"));
  WriteFile(BlobFile(image.digest()), manifest);
  WriteFile(root + "/docker/registry/v2/repositories/app/_manifests/tags/1/current/link", "");
  EXPECT_TRUE(Refuses(Collect({"--delete-untagged"}), "cannot read the link"));
  EXPECT_EQ(StoredBlobs(), image.blobs());
}

TEST_F(CollectRegistry, RefusesOneWithoutAGuardAndAFolderThatIsNoRoot) {
  StartRegistry();
  const RegistryUser direct(registry->address());
  ASSERT_TRUE(Prints(direct.PushWithCrane(image, "app:1")));
  ASSERT_TRUE(Prints(server->Cli({"add", "--from", root})));
  ASSERT_TRUE(Prints(direct.Delete("app", image)));
  EXPECT_TRUE(Refuses(Collect(), "no guard has served"));
  EXPECT_TRUE(Refuses(server->Cli({"collect", "--registry", root + "/docker/registry", "--force",
                                   "--registry-is-read-only"}),
                      "rootdirectory"));
  EXPECT_EQ(StoredBlobs(), image.blobs());
  EXPECT_TRUE(Prints(Collect({"--registry-is-read-only"}), "deleted 4"));
}

TEST_F(CollectRegistry, KeepsABlobThatWasPushedByAnotherAlgorithm) {
  StartRegistry();
  StartGuard();
  ASSERT_TRUE(Prints(user->PushWithCrane(image, "app:1")));
  const Digest blob = Sha256::Of("by SHA-512");
  WriteFile(BlobFile(blob), "by SHA-512");
  WriteFile(Cat(root, "/docker/registry/v2/repositories/app/_layers/sha512/", std::string(128, 'a'),
                "/link"),
            blob.Text());
  EXPECT_TRUE(Prints(Collect(), "retired 0"));
  EXPECT_TRUE(StoredBlobs().contains(blob));
}

TEST_F(CollectRegistry, TheManualTakesAFullRegistryToItsFirstDeletes) {
  StartRegistry();
  const RegistryUser direct(registry->address());
  ASSERT_TRUE(Prints(direct.PushWithCrane(image, "app:1")));
  ASSERT_TRUE(Prints(direct.PushWithCrane(index, "app:2")));
  ASSERT_TRUE(Prints(direct.Delete("app", image)));
  const int port = FreePort();
  const std::string manual = absl::StrReplaceAll(
      ReadFile(SOURCE_DIR "/docs/registry.md"),
      {{"/var/lib/docker-registry", root},
       {"127.0.0.1:5001", registry->address()},
       {"--listen :5000",
        Cat("--window 200ms --server ", server->address(), " --listen ", LoopbackAddress(port))}});
  const auto block_with = [&](std::string_view text, const std::string& prefix = "") {
    const size_t start = manual.rfind("```sh\n", manual.find(text)) + 6;
    return Strings{
        "sh", "-ec",
        Cat("PATH=$0:$1:$PATH\n", prefix, manual.substr(start, manual.find("```", start) - start)),
        BINARY_DIR, std::filesystem::path(kGuardProgram).parent_path()};
  };
  const Launch launch{.environment = {"ARTIFACT_BLOOM_SERVER=" + server->address()}};
  ASSERT_TRUE(Prints(Execute(block_with("catalog create"), launch)));
  const Process running(block_with("--upstream http", "exec "), launch);
  ASSERT_TRUE(Eventually([&] { return IsListening(port); }));
  ASSERT_TRUE(Prints(RegistryUser(LoopbackAddress(port)).PushWithCrane(index, "app:3")));
  ASSERT_TRUE(Prints(Execute(block_with("add --catalog"), launch)));
  EXPECT_TRUE(Prints(Execute(block_with("--dry-run"), launch), "would retire 3"));
  const Strings collect = block_with(Cat("--registry ", root, "\n"));
  EXPECT_TRUE(Prints(Execute(collect, launch), "retired 3, revived 0, deleted 0"));
  db("UPDATE artifact_bloom.garbage SET retired_at = retired_at - interval '25 hours';"
     "UPDATE artifact_bloom.collections SET grace_began_at = grace_began_at - interval '25 hours'");
  EXPECT_TRUE(Eventually([&] { return Execute(collect, launch).out.contains("deleted 3"); }));
  EXPECT_EQ(StoredBlobs(), index.blobs());
}

}  // namespace
}  // namespace artifact_bloom
