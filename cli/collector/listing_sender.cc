#include "cli/collector/listing_sender.h"

namespace artifact_bloom {

Status ListingSender::Add(Kind kind, std::span<const Digest> digests) {
  constexpr size_t kPartBytes = 16'384 * Digest::kSize;
  std::string& unsent = unsent_[std::to_underlying(kind)];
  unsent += AsPacked(digests);
  return unsent.size() < kPartBytes ? OkStatus() : Send(kind, std::exchange(unsent, {})).status();
}

StatusOr<bool> ListingSender::AddAndRecognise(std::span<const Digest> references) {
  AB_ASSIGN_OR_RETURN(
      const uint64_t known,
      Send(Kind::kReferenced, std::string(AsPacked(references)), /*counts_known=*/true));
  return known > 0;
}

StatusOr<uint64_t> ListingSender::Finish() {
  for (const Kind kind : {Kind::kReferenced, Kind::kStored, Kind::kProtected}) {
    std::string& unsent = unsent_[std::to_underlying(kind)];
    if (!unsent.empty()) AB_RETURN_IF_ERROR(Send(kind, std::exchange(unsent, {})).status());
  }
  return sent_count_;
}

StatusOr<uint64_t> ListingSender::Send(Kind kind, const std::string& packed, bool counts_known) {
  constexpr std::array kListings = {v1::LISTING_REFERENCED, v1::LISTING_STORED,
                                    v1::LISTING_PROTECTED};
  v1::SendListingRequest part;
  part.set_listing(kListings[std::to_underlying(kind)]);
  part.set_part(std::exchange(sent_count_, sent_count_ + (packed.size() / Digest::kSize)));
  part.set_counts_known(counts_known);
  Pack(AsDigests(packed), algorithm_, *part.mutable_digests());
  return run_.SendListing(part);
}

}  // namespace artifact_bloom
