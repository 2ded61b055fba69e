#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "sources/listing/listing.h"
#include "tests/support/matchers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// The digests that every good listing in these tests holds.
inline std::vector<Digest> AlphaBetaGamma() {
  return {Sha256::Of("alpha"), Sha256::Of("beta"), Sha256::Of("gamma")};
}

// $A, $B and $C become the three digests, and $X another one.
inline std::string Spell(const std::string& text) {
  const auto digests = AlphaBetaGamma();
  return absl::StrReplaceAll(text, {{"$A", digests[0].Hex()},
                                    {"$B", digests[1].Hex()},
                                    {"$C", digests[2].Hex()},
                                    {"$X", Sample("x").Hex()}});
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
  PassedOver passed_over;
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
  DigestReceiver receiver("input", options, sink);
  const auto read = [&] {
    std::string piece(text.substr(0, 4093));
    text.remove_prefix(piece.size());
    return piece;
  };
  AB_RETURN_IF_ERROR(ReadListing(read, receiver));
  gathered.passed_over = receiver.passed_over();
  return gathered;
}

inline testing::AssertionResult HoldsAlphaBetaGamma(const StatusOr<Gathered>& gathered) {
  if (!gathered.ok()) return testing::AssertionFailure() << gathered.status();
  return testing::AssertionResult(gathered->digests == AlphaBetaGamma())
         << HexLines(gathered->digests);
}

}  // namespace artifact_bloom
