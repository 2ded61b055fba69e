#include "src/filter/spec.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "src/filter/blocked.h"

namespace artifact_bloom {
namespace {

constexpr uint64_t kClassicMaxItems = uint64_t{1} << 30;
constexpr uint64_t kClassicMaxBits = uint64_t{1} << 30;
constexpr uint32_t kClassicMaxHashes = 32;
constexpr uint64_t kBlockedMaxItems = uint64_t{1} << 40;
constexpr uint64_t kBlockedMaxBlocks = uint64_t{1} << 34;

double ClassicFpp(double bits, double hashes, double items) {
  return std::pow(-std::expm1(-hashes * items / bits), hashes);
}

// Blocks fill unevenly: the load of one is Poisson, and the crowded ones dominate the rate.
double BlockedFpp(uint64_t blocks, double items) {
  if (items == 0) return 0;
  const double mean = items / static_cast<double>(blocks);
  if (mean > 2000) return 1;
  const int last = static_cast<int>(mean + (12 * std::sqrt(mean))) + 30;
  const double log_mean = std::log(mean);
  double log_weight = -mean;
  double bit_clear = 1;
  double rate = items / 0x1p64;  // Two digests can share the 64-bit hash.
  for (int load = 1; load <= last; ++load) {
    log_weight += log_mean - std::log(load);
    bit_clear *= 63.0 / 64.0;
    rate += std::exp(log_weight) * std::pow(1 - bit_clear, blocked::kLanes);
  }
  return std::fmin(rate, 1);
}

std::optional<FilterLayout> PlanClassic(double n, double p) {
  constexpr auto kMaxBits = static_cast<double>(kClassicMaxBits);
  if (-n * std::log(p) / (std::numbers::ln2 * std::numbers::ln2) > kMaxBits) return std::nullopt;
  std::optional<FilterLayout> best;
  for (uint32_t hashes = 1; hashes <= kClassicMaxHashes; ++hashes) {
    const double k = hashes;
    double bits = std::fmax(64, std::ceil(-k * n / std::log1p(-std::pow(p, 1 / k)) / 64) * 64);
    if (ClassicFpp(bits, k, n) > p) bits += 64;
    if (bits > kMaxBits || ClassicFpp(bits, k, n) > p) continue;
    const auto bit_count = static_cast<uint64_t>(bits);
    if (!best || bit_count < best->bit_count) best = FilterLayout{bit_count, hashes};
  }
  return best;
}

std::optional<FilterLayout> PlanBlocked(double n, double p) {
  if (BlockedFpp(kBlockedMaxBlocks, n) > p) return std::nullopt;
  uint64_t low = 1;
  uint64_t high = kBlockedMaxBlocks;
  while (low < high) {
    const uint64_t middle = low + ((high - low) / 2);
    if (BlockedFpp(middle, n) <= p) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return FilterLayout{low * blocked::kBlockBits, blocked::kLanes};
}

}  // namespace

std::string_view NameOf(FilterKind kind) {
  return kind == FilterKind::kClassic ? "classic" : "blocked";
}

Status CheckSpec(const FilterSpec& spec) {
  const uint64_t most = spec.kind == FilterKind::kClassic ? kClassicMaxItems : kBlockedMaxItems;
  if (spec.expected_items < 1 || spec.expected_items > most) {
    return InvalidArgument("invalid expected count ", spec.expected_items, ": a ",
                           NameOf(spec.kind), " filter takes 1 to ", most, " items");
  }
  if (std::isnan(spec.target_fpp) || spec.target_fpp <= 0 || spec.target_fpp >= 1) {
    return InvalidArgument("invalid rate ", spec.target_fpp,
                           ": the target false-positive rate must be above 0 and below 1");
  }
  return OkStatus();
}

StatusOr<FilterLayout> PlanFilter(const FilterSpec& spec, uint64_t max_bytes) {
  AB_RETURN_IF_ERROR(CheckSpec(spec));
  const auto items = static_cast<double>(spec.expected_items);
  const auto layout = spec.kind == FilterKind::kClassic ? PlanClassic(items, spec.target_fpp)
                                                        : PlanBlocked(items, spec.target_fpp);
  if (layout && layout->bytes() <= max_bytes) return *layout;
  return ResourceExhausted(
      "filter too large: ", spec.expected_items, " items at a rate of ", spec.target_fpp, " need ",
      layout ? Cat(layout->bytes(), " bytes, and --max-filter-bytes is ", max_bytes)
             : Cat("more bits than a ", NameOf(spec.kind), " filter can have"));
}

bool IsValidLayout(FilterKind kind, const FilterLayout& layout) {
  if (layout.bit_count == 0) return false;
  if (kind == FilterKind::kClassic) {
    return layout.bit_count % 64 == 0 && layout.bit_count <= kClassicMaxBits &&
           layout.hash_count >= 1 && layout.hash_count <= kClassicMaxHashes;
  }
  return layout.bit_count % blocked::kBlockBits == 0 &&
         layout.bit_count / blocked::kBlockBits <= kBlockedMaxBlocks &&
         layout.hash_count == blocked::kLanes;
}

double ModelledFpp(FilterKind kind, const FilterLayout& layout, uint64_t items) {
  const auto n = static_cast<double>(items);
  return kind == FilterKind::kClassic
             ? ClassicFpp(static_cast<double>(layout.bit_count), layout.hash_count, n)
             : BlockedFpp(layout.bit_count / blocked::kBlockBits, n);
}

}  // namespace artifact_bloom
