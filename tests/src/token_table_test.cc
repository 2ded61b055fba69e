#include "src/access/token_table.h"

#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

TEST(TokenTable, GrantsRolesOnListedCatalogs) {
  const TokenTable table =
      TokenTable::Parse("# ci\rr1 read a,b # two\r\n\n w#1\twrite *", nullptr).value();
  EXPECT_EQ(table.Find("r"), nullptr);
  EXPECT_EQ(table.Find(""), nullptr);
  EXPECT_TRUE(IsOk(table.Find("r1")->Permit("b", Role::kRead)));
  EXPECT_TRUE(
      FailsWith(table.Find("r1")->Permit("b", Role::kWrite), StatusCode::kPermissionDenied));
  EXPECT_TRUE(FailsWith(table.Find("r1")->Permit("c", Role::kRead), StatusCode::kPermissionDenied));
  EXPECT_TRUE(IsOk(table.Find("w#1")->Permit("any", Role::kWrite)));
}

TEST(TokenTable, ErrorsNameTheLineAndQuoteNothing) {
  for (const char* line : {"Secret", "Secret read", "read Secret a", "x read Secret",
                           "Secret read a b", "ok read b"}) {
    const auto table = TokenTable::Parse(Cat("ok read a\n", line), nullptr);
    EXPECT_TRUE(FailsWith(table, StatusCode::kInvalidArgument, "line 2"));
    EXPECT_THAT(Cat(table.status()), Not(HasSubstr("Secret")));
  }
}

TEST(RateLimiter, CountsDigestsAndSurvivesAReload) {
  const TimePoint now{1h};
  const TokenTable first = TokenTable::Parse("t read *", nullptr).value();
  EXPECT_EQ(first.Find("t")->limiter->TryTake(750, 1000, now), 0s);
  const TokenTable second = TokenTable::Parse("t write *", &first).value();
  RateLimiter& limiter = *second.Find("t")->limiter;
  EXPECT_EQ(limiter.TryTake(500, 1000, now), 250ms);
  EXPECT_EQ(limiter.TryTake(500, 1000, now + 250ms), 0s);
  EXPECT_EQ(limiter.TryTake(5000, 1000, now + 10s), 0s);
  EXPECT_GT(limiter.TryTake(1, 1000, now + 13s), 0s);
}

}  // namespace

}  // namespace artifact_bloom
