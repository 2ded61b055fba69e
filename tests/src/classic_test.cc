#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "tests/src/filters.h"

namespace artifact_bloom {
namespace {

nlohmann::json ClassicVectors(const char* section) {
  return nlohmann::json::parse(ReadFile(DataPath("vectors/classic.json"))).at(section);
}

FilterSpec SpecOf(const nlohmann::json& vector) {
  return {FilterKind::kClassic, vector["expected_items"], vector["target_fpp"]};
}

TEST(ClassicFilter, LayoutsAndErrorsMatchTheVectors) {
  const auto vectors = ClassicVectors("layouts");
  ASSERT_GT(vectors.size(), 5);
  for (const auto& vector : vectors) {
    SCOPED_TRACE(vector.dump());
    const StatusOr<FilterLayout> layout = PlanFilter(SpecOf(vector));
    if (vector.contains("error")) {
      const std::string cause =
          absl::StrReplaceAll(vector["error"].get<std::string>(),
                              {{"_", " "}, {"_item_", " "}, {"_false_positive_", " "}});
      EXPECT_THAT(Cat(layout.status()), testing::StartsWith(cause));
    } else {
      EXPECT_EQ(layout.value().bit_count, vector["bit_count"]);
      EXPECT_EQ(layout.value().hash_count, vector["hash_count"]);
    }
  }
}

TEST(ClassicFilter, PayloadsMatchTheVectors) {
  const auto vectors = ClassicVectors("filters");
  ASSERT_FALSE(vectors.empty());
  for (const auto& vector : vectors) {
    const auto filter = BuildFilter(
        SpecOf(vector), Samples(vector["prefix"].get<std::string>(), vector["members"]));
    EXPECT_EQ(Sha256::Of(AsText(filter->payload())).Hex(),
              vector["payload_sha256"].get<std::string>());
    EXPECT_DOUBLE_EQ(filter->fill_ratio(),
                     vector["set_bits"].get<double>() / vector["bit_count"].get<double>());
    EXPECT_EQ(CountMaybes(*filter, Samples("non-member", vector["probes"])),
              vector["false_positives"]);
    EXPECT_EQ(ToHex(filter->payload()), vector.value("payload_hex", ToHex(filter->payload())));
  }
}

}  // namespace

}  // namespace artifact_bloom
