#include "src/filter/blocked.h"
#include "src/snapshot/file_format.h"
#include "tests/src/filters.h"

namespace artifact_bloom {
namespace {

// This needs src/ alone, so that it runs on every processor that we build for.
TEST(GoldenFiles, AreReadAndBuiltAlikeHere) {
  const std::vector<Digest> members = Samples("golden", 1000);
  for (const char* name : {"golden/classic.abf", "golden/blocked.abf"}) {
    const std::string bytes = ReadFile(DataPath(name));
    const LabelledFilter golden = DecodeBytes(bytes).value();
    const FilterInfo& info = golden.filter->info();
    auto builder = FilterBuilder::Create(info.spec, info.seed).value();
    ASSERT_TRUE(IsOk(builder->Add(members)));
    const LabelledFilter built{FilterBuilder::Finish(std::move(builder))};
    EXPECT_TRUE(Cat(AsText(EncodeFileHeader(built)), AsText(built.filter->payload())) == bytes)
        << name;
    EXPECT_EQ(CountMaybes(*golden.filter, members), members.size());
    EXPECT_TRUE(FitsRate(CountMaybes(*golden.filter, Samples("other", 50'000)), 50'000,
                         golden.filter->modelled_fpp()));
  }
#ifdef __aarch64__
  EXPECT_NE(blocked::VectorKernel(), nullptr);
#endif
}

}  // namespace

}  // namespace artifact_bloom
