#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/support/progress.h"
#include "sources/source.h"

namespace artifact_bloom {

// What reading a command's input has found, for its summary line.
struct InputCounts {
  uint64_t read = 0;
  uint64_t skipped = 0;
  PassedOver passed_over;
  // Files that are named like a digest, and match no layout.
  uint64_t unmatched = 0;
};

// The digests that a command is given: arguments, keys and sources, in that order.
class Input {
 public:
  void Declare(CLI::App& app);
  // Fails if none was given, or the options contradict one another.
  Status Validate() const;
  // Says what the catalog's digests are. Fails if an argument is none. Call it before Read.
  Status Prepare(Algorithm algorithm, KeyNormalization normalization);
  Algorithm algorithm() const { return options_.layouts.algorithm(); }

  bool has_keys() const { return !keys_.empty() || options_.format == "keys"; }

  // For a command that needs no order.
  void AllowAnyOrder() { options_.is_unordered = true; }

  StatusOr<InputCounts> Read(Progress& progress,
                             const std::function<Status(const SourceEntry&)>& take) const;

 private:
  std::vector<std::string> digests_;
  std::vector<Key> keys_;
  std::vector<std::string> sources_;
  SourceOptions options_;
};

}  // namespace artifact_bloom
