#include <absl/strings/str_replace.h>

#include <regex>
#include <set>

#include "platform/http_client.h"
#include "tests/system/attach_fixture.h"
#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

class Monitoring : public Attached {
 public:
  // With an attached catalog and a fed one, so that it has every metric.
  const Server& ServeEveryKind(const Strings& options = {}) {
    WriteFile(folder / ("store/blobs/sha256/" + Sample("a").Hex()), "blob");
    const int port = FreePort();
    const Server& server =
        Serve(options + HttpOn(port) + Strings{"--sync", "fed=" + folder / "store"});
    EXPECT_TRUE(Reaches(server, "sync_count_total", 1, "fed"));
    EXPECT_TRUE(Replies(HttpConnection(port).Post("/v1/catalogs/fed/events/registry",
                                                  Fed::RegistryEvent(Sample("a"))),
                        200));
    return server;
  }
};

// The first group of each match.
std::set<std::string> AllMatches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

TEST_F(Monitoring, PrometheusScrapesTheMetricsAndAnswersEveryDashboardQuery) {
  AttachBlobs(1000);
  const Server& server = ServeEveryKind({"--target-fpp", "0.1"});
  const std::string address = LoopbackAddress(FreePort());
  const std::string settings = WriteFile(
      folder / "prometheus.yml",
      Cat("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: ['" SOURCE_DIR
          "/deploy/prometheus/*.rules.yml']\n"
          "scrape_configs: [{job_name: bloom, static_configs: [{targets: ['",
          server.metrics_address(), "']}]}]\n"));
  const Process prometheus({"prometheus", "--config.file", settings, "--storage.tsdb.path",
                            folder / "tsdb", "--web.listen-address", address});
  const auto expect_number = [&](const std::string& query) {
    std::string body;
    EXPECT_TRUE(Eventually([&] {
      for (const char* catalog : {"default", "fed"})
        ApiFor(server, catalog).CountPresent(Samples("a", 2000));
      body = HttpGet(Cat("http://", address, "/api/v1/query?query=", PercentEncode(query))).body;
      return HasFailure() || (body.contains("\"value\"") && !body.contains("NaN"));
    })) << query
        << ": " << body;
  };

  for (const std::string dotted :
       {"bit_count", "hash_count", "expected_item_count", "inserted_item_count", "fill_ratio",
        "estimated_fpp", "catalog_version", "snapshot.age_seconds", "negative.count", "maybe.count",
        "false_positive.count", "snapshot.load_failure.count"}) {
    const std::string name = Cat("artifact_bloom_", absl::StrReplaceAll(dotted, {{".", "_"}}),
                                 dotted.ends_with(".count") ? "_total" : "");
    expect_number(name + "{catalog=\"default\"}");
    EXPECT_THAT(server.Get("/metrics").body,
                HasSubstr(Cat("# HELP ", name, " artifact_bloom.", dotted)));
  }
  for (const std::string& name :
       AllMatches(ReadFile(SOURCE_DIR "/deploy/prometheus/alerts.rules.yml"),
                  R"([ (](artifact_bloom_\w+))")) {
    expect_number(name);
  }
  const auto dashboard =
      nlohmann::json::parse(ReadFile(SOURCE_DIR "/deploy/grafana/dashboard.json"));
  ASSERT_FALSE(dashboard["panels"].empty());
  for (const auto& panel : dashboard["panels"]) {
    for (const auto& target : panel.at("targets")) {
      expect_number(absl::StrReplaceAll(target["expr"].get<std::string>(),
                                        {{"$__rate_interval", "1m"}, {"$catalog", ".*"}}));
    }
  }
}

TEST_F(Monitoring, EveryMetricIsInTheReference) {
  AttachBlobs(1);
  const std::string reference = ReadFile(SOURCE_DIR "/docs/metrics.md");
  const std::set<std::string> names =
      AllMatches(ServeEveryKind().Get("/metrics").body, R"(# TYPE artifact_bloom_(\w+))");
  EXPECT_GT(names.size(), 12);
  for (const std::string& name : names)
    EXPECT_TRUE(reference.contains(Cat("`", name, "`"))) << name;
}

TEST(Alerts, EachPassesItsTestAndHasARunbookEntry) {
  const std::string tests = DataPath("prometheus/rules_test.yml");
  EXPECT_TRUE(Prints(Execute({"promtool", "test", "rules", tests}), "SUCCESS"));
  const std::string rules = ReadFile(SOURCE_DIR "/deploy/prometheus/alerts.rules.yml");
  const std::set<std::string> alerts = AllMatches(rules, R"(alert: (\w+))");
  EXPECT_EQ(AllMatches(ReadFile(tests), R"(alertname: (\w+))"), alerts);
  EXPECT_EQ(AllMatches(ReadFile(SOURCE_DIR "/docs/runbook.md"), R"(## (ArtifactBloom\w+))"),
            alerts);
  for (const std::string& alert : alerts)
    EXPECT_THAT(rules, HasSubstr("docs/runbook.md#" + ToLower(alert)));
}

}  // namespace

}  // namespace artifact_bloom
