#pragma once

#include <string>
#include <vector>

#include "loader/listing/listing.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

// The digests that every good listing in these tests holds.
inline std::vector<Digest> AlphaBetaGamma() {
  return {Sha256::Of("alpha"), Sha256::Of("beta"), Sha256::Of("gamma")};
}

struct Gathered {
  SourceSink Sink() {
    return {[this](const SourceEntry& entry) {
              digests.push_back(entry.digest);
              lines.emplace_back(entry.original);
              return OkStatus();
            },
            [this](const Status& cause) { skipped.push_back(Cat(cause)); }};
  }

  std::vector<Digest> digests;
  std::vector<std::string> lines;
  std::vector<std::string> skipped;
};

inline StatusOr<Gathered> GatherSource(const std::string& source,
                                       const SourceOptions& options = {}) {
  Gathered gathered;
  AB_RETURN_IF_ERROR(ReadSource(source, options, gathered.Sink()));
  return gathered;
}

// In pieces of an odd size, as a pipe may give them.
inline StatusOr<Gathered> GatherText(std::string_view text, const SourceOptions& options = {}) {
  Gathered gathered;
  const SourceSink sink = gathered.Sink();
  Collector collector("input", options, sink);
  const auto read = [&](std::span<char> buffer) -> StatusOr<size_t> {
    const size_t size = text.copy(buffer.data(), std::min<size_t>(buffer.size(), 4093));
    text.remove_prefix(size);
    return size;
  };
  AB_RETURN_IF_ERROR(ReadListing(read, collector));
  return gathered;
}

inline testing::AssertionResult HoldsAlphaBetaGamma(const StatusOr<Gathered>& gathered) {
  if (!gathered.ok()) return testing::AssertionFailure() << gathered.status();
  return testing::AssertionResult(gathered->digests == AlphaBetaGamma())
         << HexLines(gathered->digests);
}

}  // namespace artifact_bloom
