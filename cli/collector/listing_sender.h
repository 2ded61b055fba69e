#pragma once

#include <array>

#include "cli/collector/collector_run.h"
#include "sources/collection/listing_sink.h"

namespace artifact_bloom {

// Sends the listings of one step to the server, in parts.
class ListingSender final : public ListingSink {
 public:
  ListingSender(CollectorRun& run, Algorithm algorithm) : run_(run), algorithm_(algorithm) {}

  Status Add(Kind kind, std::span<const Digest> digests) override;
  StatusOr<bool> AddAndRecognise(std::span<const Digest> references) override;
  // Sends what is left, and returns how many digests there were in all.
  StatusOr<uint64_t> Finish();

 private:
  StatusOr<uint64_t> Send(Kind kind, const std::string& packed, bool counts_known = false);

  CollectorRun& run_;
  const Algorithm algorithm_;
  // What has yet to be sent, for each kind.
  std::array<std::string, 3> unsent_;
  uint64_t sent_count_ = 0;
};

}  // namespace artifact_bloom
