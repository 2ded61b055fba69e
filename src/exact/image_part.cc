#include "src/exact/image_part.h"

#include <limits>

namespace artifact_bloom {

static_assert(sizeof(ImagePart::DirectoryLine) == 64);

StatusOr<std::shared_ptr<const ImagePart>> ImagePart::Copy(std::span<const Digest> sorted) {
  constexpr size_t kDigestsPerLine = 48;
  const size_t line_count = (sorted.size() / kDigestsPerLine) + 1;
  AB_ASSIGN_OR_RETURN(BitArray memory,
                      BitArray::Allocate(((line_count + 1) * sizeof(DirectoryLine)) +
                                         ((sorted.size() + kPadding) * sizeof(Digest))));
  return std::shared_ptr<const ImagePart>(new ImagePart(std::move(memory), sorted, line_count));
}

ImagePart::ImagePart(BitArray memory, std::span<const Digest> sorted, size_t line_count)
    : memory_(std::move(memory)),
      directory_(memory_.As<DirectoryLine>().first(line_count + 1)),
      lowest_prefix_(sorted.front().Prefix()),
      prefix_span_(sorted.back().Prefix() - lowest_prefix_),
      scale_(std::min<__uint128_t>((static_cast<__uint128_t>(line_count) << 64) /
                                       (static_cast<__uint128_t>(prefix_span_) + 1),
                                   std::numeric_limits<uint64_t>::max())) {
  const std::span padded = memory_.As<Digest>().last(sorted.size() + kPadding);
  std::ranges::fill(std::ranges::copy(sorted, padded.begin()).out, padded.end(), sorted.back());
  digests_ = padded.first(sorted.size());

  uint32_t place = 0;
  for (DirectoryLine& line : directory_) {
    line.first = place;
    std::array<uint32_t, DirectoryLine::kSlots> counts{};
    for (; place < sorted.size(); ++place) {
      const Slot slot = SlotOf(sorted[place]);
      if (slot.line != &line) break;
      ++counts[slot.index];
    }
    uint32_t offset = 0;
    for (size_t slot = 0; slot < counts.size(); ++slot) {
      line.offsets[slot] = std::min<uint32_t>(offset, std::numeric_limits<uint8_t>::max());
      offset += counts[slot];
    }
  }
}

}  // namespace artifact_bloom
