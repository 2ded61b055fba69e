#pragma once

#include <cstdint>
#include <string>

#include "loader/source.h"

namespace artifact_bloom {

// Takes what the readers of one source find, and applies the rule for invalid entries.
class Collector {
 public:
  Collector(std::string name, const SourceOptions& options, const SourceSink& sink)
      : name_(std::move(name)), options_(options), sink_(sink) {}

  const SourceOptions& options() const { return options_; }
  uint64_t found() const { return found_; }

  // Where the next entries come from. Zero: no line in particular.
  void set_line(uint64_t line) { line_ = line; }
  void set_terminator(char terminator) { terminator_ = terminator; }

  // An entry that should be a digest. Fails if it is not, unless such entries are skipped.
  Status Take(const StatusOr<Digest>& digest, std::string_view original);
  // Names the source and the line in an error that cannot be skipped.
  Status Refuse(const Status& cause) const;

 private:
  const std::string name_;
  const SourceOptions& options_;
  const SourceSink& sink_;
  uint64_t line_ = 0;
  char terminator_ = '\n';
  uint64_t found_ = 0;
};

}  // namespace artifact_bloom
