#include "postgres/client/errors.h"

#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

TEST(SqlStates, OnlyThoseThatMayPassAreUnavailable) {
  for (const char* passing : {"08006", "40001", "53300", "57P01", "25P03"}) {
    EXPECT_TRUE(FailsWith(FromSqlState(passing, "x"), StatusCode::kUnavailable)) << passing;
  }
  EXPECT_TRUE(FailsWith(FromSqlState("XX001", "invalid page"), StatusCode::kDataLoss, "XX001"));
  EXPECT_TRUE(FailsWith(FromSqlState("XX002", "bad index"), StatusCode::kDataLoss));
  for (const char* unknown : {"23505", "58P01", "P0001", "XX000", "42703"}) {
    EXPECT_TRUE(FailsWith(FromSqlState(unknown, "x"), StatusCode::kInternal, unknown));
  }
}

TEST(SqlStates, ALostHistoryAndALockHaveDistinctCausesThatSurviveContext) {
  const Status lost = WithContext(FromSqlState("AB002", "x"), "following");
  const Status locked = WithContext(FromSqlState("55P03", "x"), "writing");
  EXPECT_TRUE(absl::IsAborted(lost) && HasCause(lost, Cause::kLostHistory) &&
              !HasCause(lost, Cause::kLocked));
  EXPECT_TRUE(absl::IsUnavailable(locked) && HasCause(locked, Cause::kLocked));
}

TEST(SqlStates, AFullDiskIsNamedAndAPrivateDatabaseHasNoAddressToCheck) {
  EXPECT_TRUE(FailsWith(FromSqlState("53100", "could not extend file"), StatusCode::kUnavailable,
                        "is full"));
  EXPECT_THAT(Cat(CannotConnect(R"(connection to server on socket "/proc/self/fd/5/.s" failed)")),
              testing::AllOf(HasSubstr("disk is not full"), Not(HasSubstr("address"))));
}

}  // namespace

}  // namespace artifact_bloom
