#include "server/grpc/catalog_status.h"

#include "server/grpc/wire.h"

namespace artifact_bloom {
namespace {

const char* StateOf(const CatalogReport& report, bool is_readable) {
  if (!is_readable) return "unavailable";
  if (report.is_filtering) return "filtered";
  if (report.is_too_large) return "too_large";
  return report.snapshot == nullptr ? "loading" : "stale";
}

void SetFilter(const CatalogReport& report, v1::FilterStatus& filter) {
  const Snapshot& snapshot = *report.snapshot;
  const FilterInfo& info = snapshot.base->info();
  filter.set_kind(std::string(NameOf(info.spec.kind)));
  filter.set_catalog_version(snapshot.head.version);
  filter.set_size_bytes(info.layout.bytes());
  filter.set_hash_count(info.layout.hash_count);
  filter.set_expected_items(info.spec.expected_items);
  filter.set_inserted_items(snapshot.inserted_items());
  filter.set_fill_ratio(snapshot.base->fill_ratio());
  filter.set_target_fpp(info.spec.target_fpp);
  filter.set_modelled_fpp(snapshot.modelled_fpp());
  filter.set_age_seconds(ToSeconds(report.snapshot_age));
}

void SetCounts(const CatalogCounters& counters, v1::AnswerCounts& counts) {
  const auto ratio = [](uint64_t part, uint64_t rest) {
    return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(part + rest);
  };
  counts.set_negatives(counters.negatives);
  counts.set_maybes(counters.maybes);
  counts.set_unfiltered(counters.unfiltered);
  counts.set_false_positives(counters.false_positives);
  counts.set_observed_fpp(ratio(counts.false_positives(), counts.negatives()));
  counts.set_lookups_saved_ratio(ratio(counts.negatives(), counts.maybes() + counts.unfiltered()));
}

}  // namespace

v1::CatalogStatus StatusOf(Coordinator& catalog) {
  const CatalogReport report = catalog.Report();
  v1::CatalogStatus status;
  status.set_name(report.head.name);
  SetRevision(report.head.revision, status);
  status.set_digest_count(report.head.live_count);
  status.set_key_normalization(std::string(NameOf(report.head.normalization)));
  status.set_state(StateOf(report, catalog.IsReadable(Clock::Real().Now())));
  status.set_problem(ToValidUtf8(report.attachment_problem.empty() ? report.load_problem
                                                                   : report.attachment_problem));
  status.set_scanning(report.is_loading);
  if (report.snapshot != nullptr) SetFilter(report, *status.mutable_filter());
  if (const auto& attached = report.head.attachment) {
    v1::AttachmentStatus& attachment = *status.mutable_attachment();
    attachment.set_table(ToValidUtf8(attached->table));
    attachment.set_state(std::string(NameOf(attached->state)));
    attachment.set_skipped_rows(attached->skipped_rows);
    attachment.set_journal_lag_seconds(ToSeconds(report.journal_lag));
  }
  SetCounts(catalog.counters(), *status.mutable_answers());
  return status;
}

}  // namespace artifact_bloom
