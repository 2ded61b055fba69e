#include <limits>
#include <thread>

#include "src/digest/key.h"
#include "src/filter/blocked.h"
#include "tests/src/filters.h"

namespace artifact_bloom {
namespace {

class EachFilter : public testing::TestWithParam<FilterKind> {};
INSTANTIATE_TEST_SUITE_P(Filter, EachFilter,
                         testing::Values(FilterKind::kClassic, FilterKind::kBlocked),
                         [](const auto& kind) { return std::string(NameOf(kind.param)); });

TEST_P(EachFilter, EveryMemberIsAMaybe) {
  for (const uint64_t count : {1, 31, 32, 33, 65, 20'000}) {
    const auto members = Samples("member", count);
    const auto filter = BuildFilter({GetParam(), count}, members);
    EXPECT_EQ(CountMaybes(*filter, members), count);
    for (const Digest& member : members) ASSERT_EQ(filter->Check(member), Probe::kMaybe);
  }
}

TEST_P(EachFilter, AddingTwiceChangesNoByte) {
  auto members = Samples("member", 500);
  const auto once = BuildFilter({GetParam(), 1000}, members);
  members.resize(1000, members[7]);
  EXPECT_EQ(AsText(BuildFilter({GetParam(), 1000}, members)->payload()), AsText(once->payload()));
}

TEST_P(EachFilter, OneOverCapacityFails) {
  const auto builder = FilterBuilder::Create({GetParam(), 100}, 1).value();
  EXPECT_TRUE(IsOk(builder->Add(Samples("member", 100))));
  EXPECT_TRUE(
      FailsWith(builder->Add(Samples("more", 1)), StatusCode::kOutOfRange, "capacity exceeded"));
}

TEST_P(EachFilter, BadSpecsFailByName) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(FailsWith(PlanFilter({GetParam(), 0}), StatusCode::kInvalidArgument,
                        "invalid expected count"));
  for (const double rate : {0.0, -0.1, 1.0, 2.0, std::nan(""), kInfinity, -kInfinity}) {
    EXPECT_TRUE(FailsWith(PlanFilter({GetParam(), 10, rate}), StatusCode::kInvalidArgument,
                          "invalid rate"));
  }
  EXPECT_TRUE(FailsWith(FilterBuilder::Create({GetParam(), 1'000'000}, 1, 1000),
                        StatusCode::kResourceExhausted, "filter too large"));
}

TEST_P(EachFilter, ObservedRateFitsTheModel) {
  const auto members = Samples("member", 100'000);
  const auto others = Samples("non-member", 400'000);
  for (const double target : {0.01, 0.001, 0.0001}) {
    const auto filter = BuildFilter({GetParam(), members.size(), target}, members);
    EXPECT_LE(filter->modelled_fpp(), target);
    EXPECT_TRUE(FitsRate(CountMaybes(*filter, others), 400'000, filter->modelled_fpp())) << target;
  }
}

TEST_P(EachFilter, AThousandTextKeysFitTheModel) {
  std::vector<Digest> keys(21'000);
  for (size_t i = 0; i < keys.size(); ++i)
    keys[i] = DigestOfKey({Cat("user:", i)}, KeyNormalization::kNone).value();
  const auto filter = BuildFilter({GetParam(), 1000, 0.01}, std::span(keys).first(1000));
  EXPECT_EQ(CountMaybes(*filter, std::span(keys).first(1000)), 1000);
  EXPECT_TRUE(FitsRate(CountMaybes(*filter, std::span(keys).subspan(1000)), 20'000,
                       filter->modelled_fpp()));
}

TEST_P(EachFilter, ThreadsBuildThePayloadOfOneThread) {
  const auto members = Samples("member", 40'000);
  const FilterSpec spec{GetParam(), members.size()};
  auto builder = FilterBuilder::Create(spec, 42).value();
  std::vector<std::jthread> threads;
  for (size_t first = 0; first < 2000; first += 500) {
    threads.emplace_back([&, first] {
      for (size_t i = first; i < members.size(); i += 2000) {
        EXPECT_TRUE(IsOk(builder->Add(std::span(members).subspan(i, 500))));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(AsText(FilterBuilder::Finish(std::move(builder))->payload()),
            AsText(BuildFilter(spec, members)->payload()));
}

TEST(BlockedFilter, NeedsAtMostSixteenBitsAKey) {
  for (const uint64_t count : {10'000ULL, 10'000'000ULL, 4'000'000'000ULL}) {
    EXPECT_LE(PlanFilter({FilterKind::kBlocked, count, 0.001})->bit_count, 16 * count);
  }
}

TEST(BlockedFilter, HoldsItsRateOnCountersAndLastBytes) {
  const auto counter = [](uint64_t i) {
    Digest digest{};
    std::memcpy(&digest.bytes[24], &(i = std::byteswap(i)), 8);
    return digest;
  };
  // Members and others come in families that differ only in the last byte.
  const auto family = [](uint64_t i) {
    Digest digest = Sample("family", i / 250);
    digest.bytes.back() = i % 250;
    return digest;
  };
  for (const auto make : {+counter, +family}) {
    std::vector<Digest> members;
    std::vector<Digest> others;
    for (uint64_t i = 0; i < 500'000; ++i) (i % 5 == 0 ? members : others).push_back(make(i));
    const auto filter = BuildFilter({FilterKind::kBlocked, members.size()}, members);
    EXPECT_TRUE(FitsRate(CountMaybes(*filter, others), 400'000, filter->modelled_fpp()));
  }
}

TEST(BlockedFilter, EveryKernelAgreesWithOneAtATime) {
  const auto filter = BuildFilter({FilterKind::kBlocked, 1000, 0.3}, Samples("member", 1000));
  const std::span blocks(reinterpret_cast<const blocked::Block*>(filter->payload().data()),
                         filter->payload().size() / sizeof(blocked::Block));
  for (const size_t count : {0, 1, 31, 32, 33, 3000}) {
    const auto digests = Samples("member", count, 990);
    for (const blocked::BatchKernel kernel : {&blocked::CheckBatchScalar, blocked::BestKernel()}) {
      std::vector<Probe> probes(count);
      kernel(blocks, filter->info().seed, digests, probes.data());
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(probes[i], filter->Check(digests[i]));
    }
  }
}

TEST(HugeFilter, UsesItsWholeRangeAroundTwoToThe32Bits) {
  constexpr uint64_t kBoundary = uint64_t{1} << 32;
  const auto members = Samples("member", 20'000);
  for (const uint64_t bits :
       {kBoundary - 512, kBoundary, kBoundary + 512, kBoundary + (kBoundary / 4)}) {
    const FilterInfo info{
        .spec = {FilterKind::kBlocked, 300'000'000}, .layout = {bits, blocked::kLanes}, .seed = 7};
    auto builder =
        FilterBuilder::CopyOf(Filter(info, BitArray::Allocate(bits / 8).value())).value();
    ASSERT_TRUE(IsOk(builder->Add(members)));
    const auto filter = FilterBuilder::Finish(std::move(builder));
    EXPECT_EQ(CountMaybes(*filter, members), members.size());
    std::array<double, 16> used{};
    const uint8_t* payload = filter->payload().data();
    for (uint64_t byte = 0; byte < bits / 8; byte += 64) {
      uint64_t lane = 0;
      std::memcpy(&lane, payload + byte, sizeof lane);
      if (lane != 0) ++used[byte * 8 * used.size() / bits];
    }
    for (const double blocks : used) EXPECT_TRUE(FitsRate(blocks, 20'000, 1.0 / 16)) << bits;
    EXPECT_EQ(blocked::BlockIndex(~uint64_t{0}, bits / 512), (bits / 512) - 1);
  }
}

}  // namespace

}  // namespace artifact_bloom
