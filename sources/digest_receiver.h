#pragma once

#include <cstdint>
#include <string>

#include "sources/source.h"

namespace artifact_bloom {

inline constexpr std::string_view kAnotherAlgorithm = "another algorithm";
inline constexpr std::string_view kNotChosen = "column not chosen";
inline constexpr std::string_view kFolderName = "folder name";

inline Status LacksField(std::string_view name) {
  return InvalidArgument("the record has no ", name.empty() ? "digest" : Quoted(name));
}

// Receives what the readers of one source find. It passes digests on to the sink, counts what is
// passed over, and refuses or skips invalid entries as --skip-invalid says. Not thread-safe.
class DigestReceiver {
 public:
  DigestReceiver(std::string name, const SourceOptions& options, const SourceSink& sink)
      : name_(std::move(name)), options_(options), sink_(sink) {}

  const std::string& name() const { return name_; }
  const SourceOptions& options() const { return options_; }
  Algorithm algorithm() const { return options_.layouts.algorithm(); }
  uint64_t found() const { return found_; }

  const PassedOver& passed_over() const { return passed_over_; }
  UnmatchedFiles& unmatched() { return unmatched_; }
  // Whether the sink has refused an entry, so that the error is none of the source's.
  bool has_sink_failed() const { return has_sink_failed_; }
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
  UnmatchedFiles unmatched_;
  bool has_sink_failed_ = false;
};

}  // namespace artifact_bloom
