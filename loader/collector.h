#pragma once

#include <cstdint>
#include <string>

#include "loader/source.h"

namespace artifact_bloom {

inline constexpr std::string_view kAnotherAlgorithm = "another algorithm";
inline constexpr std::string_view kNotChosen = "column not chosen";
inline constexpr std::string_view kFolderName = "folder name";

inline Status LacksField(std::string_view name) {
  return InvalidArgument("the record has no ", name.empty() ? "digest" : Quoted(name));
}

// Takes what the readers of one source find, and applies the rule for invalid entries.
class Collector {
 public:
  Collector(std::string name, const SourceOptions& options, const SourceSink& sink)
      : name_(std::move(name)), options_(options), sink_(sink) {}

  const std::string& name() const { return name_; }
  const SourceOptions& options() const { return options_; }
  uint64_t found() const { return found_; }

  const PassedOver& passed_over() const { return passed_over_; }
  uint64_t line() const { return line_; }

  // Where the next entries come from. Zero: no line in particular.
  void set_line(uint64_t line) { line_ = line; }
  void set_terminator(char terminator) { terminator_ = terminator; }

  // An entry that should be a digest. Fails if it is not, unless such entries are skipped.
  Status Take(const StatusOr<Digest>& digest, std::string_view original);
  // `reason` is a literal.
  void PassOver(std::string_view reason, uint64_t count) {
    if (count > 0) passed_over_[reason] += count;
  }
  // Names the source and the line in an error that cannot be skipped.
  Status Refuse(const Status& cause) const;

 private:
  const std::string name_;
  const SourceOptions& options_;
  const SourceSink& sink_;
  uint64_t line_ = 0;
  char terminator_ = '\n';
  uint64_t found_ = 0;
  PassedOver passed_over_;
};

}  // namespace artifact_bloom
