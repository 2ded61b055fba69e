#include "src/refresh/cache_budget.h"

#include <gtest/gtest.h>

namespace artifact_bloom {
namespace {

TEST(CacheBudget, ALargeCatalogMakesRoomForASmallOneAndNothingIsGivenOutTwice) {
  CacheBudget budget(CacheBudget::BytesToHold(10'000));
  CacheBudget::Share huge(budget);
  CacheBudget::Share large(budget);
  EXPECT_FALSE(huge.Claim(1'000'000));
  EXPECT_TRUE(large.Claim(9000));
  {
    CacheBudget::Share small(budget);
    EXPECT_FALSE(small.Claim(3000));
    EXPECT_FALSE(large.Claim(9000));
    EXPECT_FALSE(small.Claim(3000));
    large.Release();
    EXPECT_TRUE(small.Claim(3000));
    EXPECT_FALSE(large.Claim(9000));
  }
  EXPECT_TRUE(large.Claim(9000));
}

TEST(CacheBudget, ACatalogStaysAgainstOneOfAboutItsSizeButNotBeyondTheBudget) {
  CacheBudget budget(CacheBudget::BytesToHold(10'000));
  CacheBudget::Share first(budget);
  CacheBudget::Share second(budget);
  EXPECT_TRUE(first.Claim(9000));
  EXPECT_FALSE(second.Claim(8500));
  EXPECT_TRUE(first.Claim(10'000));
  EXPECT_FALSE(first.Claim(10'001));
  first.Release();
  EXPECT_TRUE(second.Claim(8500));
}

}  // namespace
}  // namespace artifact_bloom
