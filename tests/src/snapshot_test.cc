#include "src/filter/blocked.h"
#include "src/snapshot/file_format.h"
#include "src/snapshot/publisher.h"
#include "tests/src/filters.h"

namespace artifact_bloom {
namespace {

std::string GoodFile() {
  const LabelledFilter content{BuildFilter({FilterKind::kBlocked, 1000}, Samples("member", 900)),
                               {7, {1, 2}}};
  return Cat(AsText(EncodeFileHeader(content)), AsText(content.filter->payload()));
}

// Changes a field, and gives the header a checksum that matches again.
template <typename Field>
std::string Forged(std::string file, size_t offset, Field value) {
  std::memcpy(&file[offset], &value, sizeof value);
  const uint64_t checksum = XXH3_64bits(file.data(), 120);
  std::memcpy(&file[120], &checksum, sizeof checksum);
  return file;
}

TEST(FileFormat, KeepsFilterAndRevision) {
  const LabelledFilter content = DecodeBytes(GoodFile()).value();
  EXPECT_EQ(content.revision, (Revision{7, {1, 2}}));
  EXPECT_EQ(content.filter->info().inserted_items, 900);
  EXPECT_EQ(CountMaybes(*content.filter, Samples("member", 900)), 900);
}

TEST(FileFormat, RefusesEveryFlippedBit) {
  const std::string good = GoodFile();
  for (size_t bit = 0; bit < 8 * good.size(); bit += bit < 8 * kFileHeaderBytes ? 1 : 37) {
    std::string file = good;
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << (bit % 8)));
    const char* cause = bit < 48 ? "" : "header checksum";
    ASSERT_TRUE(FailsWith(DecodeBytes(file), StatusCode::kDataLoss,
                          bit / 8 < kFileHeaderBytes ? cause : "payload checksum"));
  }
}

TEST(FileFormat, RefusesByCause) {
  const std::string good = GoodFile();
  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "cut short"},
           {good.substr(0, 127), "cut short"},
           {good.substr(0, good.size() - 1), "cut short"},
           {good + '\0', "trailing bytes"},
           {std::string(200, 'x'), "not a snapshot file"},
           {Forged(good, 4, uint16_t{2}), "format version 2"},
           {Forged(good, 6, uint16_t{3}), "hash protocol 3"},
           {Forged(good, 28, uint32_t{1}), "padding"},
           {Forged(good, 119, uint8_t{1}), "padding"},
           {Forged(good, 24, uint32_t{9}), "out of range"},
           {Forged(good, 16, uint64_t{0}), "out of range"},
           {Forged(good, 40, uint64_t{1001}), "out of range"},
           {Forged(good, 48, 1.0), "invalid rate"},
           {Forged(good, 56, uint64_t{64}), "payload length"}}) {
    EXPECT_TRUE(FailsWith(DecodeBytes(file), StatusCode::kDataLoss, cause));
  }
  EXPECT_TRUE(
      FailsWith(DecodeBytes(good, 100), StatusCode::kResourceExhausted, "filter too large"));
}

TEST(FileFormat, AHugeClaimIsRefusedBeforeAnyPayloadIsRead) {
  const std::string file = Forged(Forged(GoodFile(), 16, uint64_t{1} << 42), 56, uint64_t{1} << 39);
  int reads = 0;
  const auto read = [&](std::span<uint8_t> part) {
    ++reads;
    file.copy(reinterpret_cast<char*>(part.data()), part.size());
    return OkStatus();
  };
  EXPECT_TRUE(
      FailsWith(DecodeFile(file.size(), read, kNoByteLimit), StatusCode::kDataLoss, "cut short"));
  EXPECT_EQ(reads, 1);
}

TEST(Delta, KeepsEveryDigestAsItGrowsAndLeavesOldDeltasAlone) {
  const auto digests = Samples("added", 6000);
  DeltaWriter writer;
  writer.Add(std::span(digests).first(100));
  const Delta early = writer.delta();
  for (size_t i = 100; i < digests.size(); i += 100) writer.Add(std::span(digests).subspan(i, 100));
  EXPECT_EQ(CountMaybes(writer.delta(), digests), 6000);
  EXPECT_LE(CountMaybes(writer.delta(), Samples("other", 50'000)), 5);
  EXPECT_LE(CountMaybes(early, digests), 102);
}

// Invariant 2 of docs/architecture.md.
TEST(Publisher, WithholdsASnapshotUntilALaterReadConfirmsIt) {
  const TimePoint start{1h};
  Publisher publisher;
  publisher.Publish(std::make_shared<const Snapshot>());
  publisher.Confirm(start);
  EXPECT_NE(publisher.ConfirmedSince(start), nullptr);
  EXPECT_EQ(publisher.ConfirmedSince(start + 1s), nullptr);
  publisher.Suspend(start + 2s);
  publisher.Confirm(start + 1s);
  EXPECT_EQ(publisher.ConfirmedSince(start), nullptr);
  publisher.Confirm(start + 3s);
  EXPECT_NE(publisher.ConfirmedSince(start), nullptr);
}

TEST(Publisher, FreesARetiredSnapshotItselfAndNotInTheRequest) {
  Publisher publisher;
  publisher.Publish(std::make_shared<const Snapshot>());
  auto held = publisher.current();
  const std::weak_ptr watch = held;
  publisher.Publish(nullptr);
  publisher.FreeRetired();
  held.reset();
  EXPECT_FALSE(watch.expired());
  publisher.FreeRetired();
  EXPECT_TRUE(watch.expired());
}

}  // namespace

}  // namespace artifact_bloom
