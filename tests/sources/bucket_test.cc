#include "tests/harness/bucket.h"

#include <random>

#include "sources/feeds/layout.h"
#include "sources/store/aws_profile.h"
#include "sources/store/s3_ranges.h"
#include "tests/support/matchers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

class BucketListing : public testing::Test {
 public:
  BucketListing() { bucket.UseHere(); }

  StatusOr<Strings> List(size_t connections, const std::string& prefix = "") const {
    Strings keys;
    AB_RETURN_IF_ERROR(ListBucket(S3Bucket::Open("store").value(), prefix, connections, {},
                                  [&](std::span<const S3Object> objects) {
                                    for (const S3Object& object : objects)
                                      keys.push_back(object.key);
                                    return OkStatus();
                                  }));
    std::ranges::sort(keys);
    return keys;
  }

  MockBucket bucket;
};

TEST_F(BucketListing, InParallelGivesEveryKeyOnceHoweverTheyAreSpread) {
  std::mt19937_64 random(20'261'225);
  for (int round = 0; round < 12; ++round) {
    const std::string prefix = Cat("p ", round, "/");
    std::set<std::string> keys;
    for (const Digest& digest : Samples(prefix, 600)) {
      const std::string hex = digest.Hex();
      // Among them keys that equal a cut, and keys that lie between the hex digits.
      const std::array<std::string, 7> forms = {
          RegistryKey(digest),
          "cas/" + hex,
          Cat("ac/", hex.substr(0, 2), "/", hex),
          Cat("repositories/app-", random() % 40, "/_layers/sha256/", hex, "/link"),
          "cas/" + hex.substr(0, 1 + (random() % 2)),
          Cat("cas/", "Z_:~"[random() % 4], hex),
          Cat("é", random() % 2 == 0 ? "é" : "ü", random() % 100)};
      keys.insert(prefix + forms[random() % (1 + (round % forms.size()))]);
    }
    for (const std::string& key : keys) bucket.Put(key);
    bucket.page_size = 3 + (random() % 30);
    bucket.ignores_start_after = round % 6 == 5;
    bucket.lists = 0;
    EXPECT_TRUE(List(16, prefix).value() == Strings(keys.begin(), keys.end())) << round;
    if (!bucket.ignores_start_after) {
      EXPECT_LE(bucket.lists, 60 + (3 * keys.size() / bucket.page_size)) << round;
    }
  }
}

TEST_F(BucketListing, KeepsManyConnectionsBusyAndFailsIfOneRangeDoes) {
  for (const Digest& digest : Samples("a", 3000)) bucket.Put(RegistryKey(digest));
  bucket.page_size = 50;
  // No range is answered before twelve have asked.
  std::atomic<int> ranges = 0;
  bucket.SetHook([&](const std::string& request, HttpResponse& /*response*/) {
    if (!request.contains("start-after")) return;
    ++ranges;
    EXPECT_TRUE(Eventually([&] { return ranges >= 12; }, 20s));
  });
  EXPECT_EQ(List(16).value().size(), 3000);
  EXPECT_GE(ranges, 12);
  bucket.SetHook([](const std::string& request, HttpResponse& response) {
    if (request.contains("sha256%2Fc ")) response = {403};
  });
  EXPECT_TRUE(FailsWith(List(16), StatusCode::kFailedPrecondition, "403"));
}

TEST_F(BucketListing, InParallelFailsRatherThanGivesAPart) {
  for (const Digest& digest : Samples("a", 400)) bucket.Put("cas/" + digest.Hex());
  bucket.page_size = 20;
  bucket.starts_only_after_a_key = true;
  EXPECT_TRUE(FailsWith(List(16), StatusCode::kAborted));
  EXPECT_EQ(List(1).value().size(), 400);

  // SeaweedFS lists folder by folder, so that cas/ comes before cas.v2/, against the byte order.
  bucket.starts_only_after_a_key = false;
  bucket.SetHook([](const std::string& /*request*/, HttpResponse& response) {
    if (const size_t end = response.body.find("<IsTruncated>false"); end != std::string::npos)
      response.body.insert(end, "<Contents><Key>cas.v2/last</Key></Contents>");
  });
  EXPECT_TRUE(FailsWith(List(16), StatusCode::kAborted));
  EXPECT_EQ(List(1).value().size(), 401);
}

TEST(Layouts, GiveAnyBlobsPathInEachKindOfStore) {
  const auto paths = [](const Digest& digest) {
    const std::string hex = digest.Hex();
    const std::string two = Cat(hex.substr(0, 2), "/", hex.substr(2, 2), "/");
    return Strings{RegistryKey(digest),
                   "blobs/sha256/" + hex,
                   hex,
                   Cat("cas/", hex.substr(0, 2), "/", hex),
                   Cat("lfs/", two, hex),
                   two + hex.substr(4),
                   Cat("artifact/", hex.substr(0, 2), "/", hex.substr(2))};
  };
  for (const Digest& seen : {Sample("a"), DigestFromHex(std::string(64, 'a')).value_or(Digest())}) {
    for (size_t i = 0; i < paths(seen).size(); ++i) {
      const std::optional<std::string> layout = LayoutOf(paths(seen)[i], seen);
      EXPECT_EQ(PathIn(layout.value_or(""), Sample("b")), paths(Sample("b"))[i]);
    }
  }
  const std::string whole = RegistryKey(Sample("b"));
  for (const size_t depth : {0, 7, 19, 25, 32}) {
    EXPECT_EQ(PathIn(RegistryLayout("top/" + whole.substr(0, depth)), Sample("b")),
              whole.substr(depth));
  }
  for (const char* path : {"", "/a", "a//b", "../a", "a/./b", "a/..", "a\\b", "%2e%2e/a", "a\nb"})
    EXPECT_FALSE(IsPlainPath(path)) << path;
}

TEST(CredentialsFile, IsReadAsPeopleSaveItAndNeverQuoted) {
  const TempDir folder;
  const auto read = [&](const std::string& text) {
    return ReadCredentialsFile(WriteFile(folder / "credentials", text), "default");
  };
  const std::string token(2000, 't');
  const std::string clean =
      Cat("[default]\naws_access_key_id=id\naws_secret_access_key=s3cret/+=\naws_session_token=",
          token);
  std::string wide = "\xff\xfe";
  for (const char c : clean) wide += {c, '\0'};
  for (const std::string& text :
       {clean, Cat(kByteOrderMark, clean, "\r\n"), wide,
        Cat("# keys\r[other]\raws_access_key_id = x\r[ default ] ; ours\r  AWS_ACCESS_KEY_ID : id "
            "# old\r"
            ";aws_access_key_id = y\rregion = r\raws_secret_access_key = \"s3cret/+=\"\r"
            "aws_session_token\t= ",
            token, " \r")}) {
    EXPECT_TRUE(read(text).value() == S3Keys("id", "s3cret/+=", token));
  }
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {"[other]\naws_access_key_id=s3cret", "no keys for profile"},
           {"[default]\naws_secret_access_key=s3cret", "needs both"},
           {clean + "\naws_access_key_id=s3cret", "twice"},
           {"[default]\naws_secret_access_key=s3cret\u00a0", "printable ASCII"}}) {
    const Status refusal = read(text).status();
    EXPECT_THAT(Cat(refusal), testing::AllOf(HasSubstr(cause), Not(HasSubstr("s3cret"))));
  }
}

}  // namespace

}  // namespace artifact_bloom
