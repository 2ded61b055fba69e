#include "server/catalog_status.h"

#include "server/calls/wire.h"
#include "server/version.h"

namespace artifact_bloom {
namespace {

const char* StateOf(const ServingReport& report) {
  if (!report.is_readable) return "unavailable";
  if (report.is_filtering) return "filtered";
  if (report.is_too_large) return "too_large";
  return report.snapshot == nullptr ? "loading" : "stale";
}

void SetFilter(const ServingReport& report, v1::FilterStatus& filter) {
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

void SetCache(const Snapshot& snapshot, v1::CacheStatus& cache) {
  if (snapshot.exact == nullptr) return;
  cache.set_digest_count(snapshot.exact->size());
  cache.set_size_bytes(snapshot.has_set_in_memory() ? snapshot.exact->memory_bytes() : 0);
  cache.set_complete(true);
  if (!snapshot.saved) return;
  v1::DigestFileStatus& file = *cache.mutable_file();
  file.set_catalog_version(snapshot.saved->revision.version);
  file.set_size_bytes(snapshot.saved->bytes);
  file.set_unmerged_changes(snapshot.saved->changes_since);
  file.set_memory_bytes(snapshot.has_set_in_file() ? snapshot.exact->memory_bytes() : 0);
  file.set_answers_reads(snapshot.has_set_in_file());
}

void SetCounts(const CatalogCounters& counters, v1::AnswerCounts& counts) {
  const auto ratio = [](uint64_t part, uint64_t rest) {
    return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(part + rest);
  };
  counts.set_negatives(counters.negatives);
  counts.set_maybes(counters.maybes);
  counts.set_unfiltered(counters.unfiltered);
  counts.set_false_positives(counters.false_positives);
  counts.set_cache_hits(counters.cache_hits);
  counts.set_observed_fpp(ratio(counts.false_positives(), counts.negatives()));
  counts.set_lookups_saved_ratio(ratio(counts.negatives(), counts.maybes() + counts.unfiltered()));
}

void SetAttachment(const AttachmentReport& report, v1::AttachmentStatus& status) {
  const Attachment& attachment = report.attachment;
  status.set_table(ToValidUtf8(attachment.table));
  status.set_state(std::string(NameOf(attachment.state)));
  status.set_skipped_rows(attachment.skipped_rows);
  status.set_journal_lag_seconds(ToSeconds(Clock::Real().Now() - report.current_as_of));
  status.set_digest_sql(ToValidUtf8(attachment.digest_sql));
  status.set_where_sql(ToValidUtf8(attachment.where_sql));
  if (attachment.state == AttachmentState::kDirty)
    status.set_dirty_reason(ToValidUtf8(attachment.dirty_reason));
}

void SetFeed(const FeedReport& feed, v1::FeedStatus& status) {
  const FeedState& state = feed.state;
  status.set_source(ToValidUtf8(feed.source));
  status.set_syncing(state.is_syncing);
  status.set_last_sync_time(state.synced_at_unix_s);
  status.set_last_sync_listed(state.last_sync.listed);
  status.set_last_sync_skipped(state.last_sync.skipped);
  status.set_last_sync_added(state.last_sync.added);
  status.set_last_sync_removed(state.last_sync.removed);
  status.set_drift_added(state.drift_added);
  status.set_drift_removed(state.drift_removed);
  status.set_last_event_time(state.event_at_unix_s);
  status.set_last_sync_unmatched(state.last_sync.unmatched);
  status.set_unmatched_advice(ToValidUtf8(state.last_sync.unmatched_advice));
  status.set_refused_events(feed.refused_events);
}

void SetCollection(const CollectionCounts& counts, v1::CollectionStatus& status) {
  status.set_open_leases(counts.open_leases);
  status.set_oldest_lease_age_seconds(ToSeconds(counts.oldest_lease_age));
  status.set_retired_digests(counts.retired);
  status.set_claimed_digests(counts.claimed);
  status.set_collecting(counts.collector.has_value());
  status.set_collector(ToValidUtf8(counts.collector.value_or("")));
  status.set_phase(counts.phase);
  status.set_run_age_seconds(ToSeconds(counts.run_age));
  status.set_task_age_seconds(ToSeconds(counts.task_age));
  status.set_last_success_time(counts.succeeded_at_unix_s);
  status.set_deleted_total(counts.deleted_total);
  status.set_lost_digests(counts.lost);
  status.set_claims_held_seconds(ToSeconds(counts.claims_held_for));
}

}  // namespace

v1::CatalogStatus StatusOf(const CatalogReport& report) {
  const ServingReport& serving = report.serving;
  v1::CatalogStatus status;
  status.set_name(serving.head.name);
  SetRevision(serving.head.revision, status);
  status.set_digest_count(serving.head.live_count);
  status.set_algorithm(std::string(serving.head.algorithm.name()));
  status.set_key_normalization(std::string(NameOf(serving.head.normalization)));
  status.set_state(StateOf(serving));
  status.set_problem(ToValidUtf8(report.Problem()));
  status.set_scanning(serving.is_loading);
  if (serving.snapshot != nullptr) SetFilter(serving, *status.mutable_filter());
  if (serving.snapshot != nullptr && serving.wants_exact_set)
    SetCache(*serving.snapshot, *status.mutable_cache());
  if (report.attachment) SetAttachment(*report.attachment, *status.mutable_attachment());
  if (report.feed) SetFeed(*report.feed, *status.mutable_feed());
  if (report.feed_summary) status.set_last_sync_time(report.feed_summary->synced_at_unix_s);
  status.set_identity(std::string(AsText(serving.head.identity)));
  SetCollection(report.collection, *status.mutable_collection());
  status.mutable_collection()->set_restored(serving.is_restored);
  SetCounts(*report.counters, *status.mutable_answers());
  status.set_waiting_writes(report.counters->writes_waiting);
  if (report.lock) {
    status.mutable_lock()->set_holder(ToValidUtf8(report.lock->holder));
    status.mutable_lock()->set_held_seconds(ToSeconds(report.lock->held_for));
  }
  return status;
}

v1::GetStatusResponse StatusOf(const ServerReport& report) {
  v1::GetStatusResponse status;
  status.set_server_version(kProgramVersion);
  status.set_database_up(report.is_database_up);
  status.set_database_size_bytes(report.database_size_bytes);
  for (const CatalogReport& catalog : report.catalogs) *status.add_catalogs() = StatusOf(catalog);
  return status;
}

}  // namespace artifact_bloom
