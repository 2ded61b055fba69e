#pragma once

#include "artifact_bloom/v1/collection.pb.h"
#include "cli/support/held_output.h"
#include "sources/collection/lister.h"

namespace artifact_bloom {

// What `collect` prints: results on standard output, and remarks on standard error.
class CollectionReport {
 public:
  CollectionReport(std::string catalog, Algorithm algorithm, bool is_dry_run, bool as_json)
      : catalog_(std::move(catalog)),
        algorithm_(algorithm),
        is_dry_run_(is_dry_run),
        as_json_(as_json) {}

  // As Collector::Show.
  Status Show(std::span<const Digest> digests, std::string_view word);
  // Only a run that reaches the store itself knows this. Text shows it only if `is_printed`.
  void SetFreedBytes(uint64_t bytes, bool is_printed) {
    freed_bytes_ = bytes;
    prints_freed_bytes_ = is_printed;
  }
  // For a run that has come to its end.
  Status Finish(const v1::CollectionState& state, const StoreFindings& findings);

 private:
  Status PrintJson(const v1::CollectionState& state, const StoreFindings& findings);
  void PrintRemarks(const v1::CollectionState& state) const;

  const std::string catalog_;
  const Algorithm algorithm_;
  const bool is_dry_run_;
  const bool as_json_;
  // The elements of the JSON object's last member, with commas between them.
  HeldOutput json_digests_;
  bool has_digests_ = false;
  std::optional<uint64_t> freed_bytes_;
  bool prints_freed_bytes_ = false;
};

// Tells of the files in the store that are left alone. They may explain why a run was refused.
void PrintFindings(const StoreFindings& findings, bool suggests_layout);

}  // namespace artifact_bloom
