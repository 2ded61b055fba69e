#include "server/metrics/render.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <map>

namespace artifact_bloom {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

// Gathers samples by their dotted names. Reading the counters at scrape time keeps
// prometheus-cpp's locks out of requests.
class Families {
 public:
  // Empty for the metrics of the whole server.
  void SetCatalog(const std::string& name) { catalog_ = name; }

  template <typename Number>
  void Gauge(std::string_view name, Number value, std::string_view help,
             std::initializer_list<ClientMetric::Label> labels = {}) {
    ClientMetric& metric = Add(name, help, MetricType::Gauge);
    metric.gauge.value = static_cast<double>(value);
    metric.label.insert(metric.label.end(), labels);
  }
  void Counter(std::string_view name, uint64_t value, std::string_view help) {
    Add(name, help, MetricType::Counter).counter.value = static_cast<double>(value);
  }
  template <typename Source>
  void Distribution(std::string_view name, const Source& source, std::string_view help) {
    ClientMetric::Histogram& histogram = Add(name, help, MetricType::Histogram).histogram;
    histogram.sample_sum = source.sum;
    for (size_t i = 0; i < source.counts.size(); ++i) {
      histogram.sample_count += source.counts[i];
      const bool is_last = i == Source::kBounds.size();
      histogram.bucket.push_back(
          {histogram.sample_count,
           is_last ? std::numeric_limits<double>::infinity() : Source::kBounds[i]});
    }
  }

  std::string Render() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  ClientMetric& Add(std::string_view name, std::string_view help, MetricType type) {
    const auto [place, is_new] = places_.emplace(name, families_.size());
    if (is_new) {
      const std::string dotted = Cat("artifact_bloom.", name);
      std::string exposed = dotted + (type == MetricType::Counter ? "_total" : "");
      std::ranges::replace(exposed, '.', '_');
      families_.push_back({exposed, Cat(dotted, ": ", help), type, {}});
    }
    ClientMetric& metric = families_[place->second].metric.emplace_back();
    if (!catalog_.empty()) metric.label.push_back({"catalog", catalog_});
    return metric;
  }

  std::string catalog_;
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string_view, size_t> places_;
};

void AddFilter(const ServingReport& report, Families& out) {
  const Snapshot* snapshot = report.snapshot.get();
  const bool has = snapshot != nullptr;
  const FilterInfo info = has ? snapshot->base->info() : FilterInfo{};
  out.Gauge("bit_count", info.layout.bit_count, "Bits in the published filter.");
  out.Gauge("hash_count", info.layout.hash_count, "Bits tested for each digest.");
  out.Gauge("expected_item_count", info.spec.expected_items, "The filter's capacity.");
  out.Gauge("inserted_item_count", has ? snapshot->inserted_items() : 0,
            "Digests in base and delta.");
  out.Gauge("fill_ratio", has ? snapshot->base->fill_ratio() : 0,
            "Share of the base's bits that are set.");
  out.Gauge("estimated_fpp", has ? snapshot->modelled_fpp() : 0,
            "The modelled false-positive rate.");
  out.Gauge("catalog_version", (has ? snapshot->head : report.head.revision).version,
            "The version that cached reads are answered at.");
  out.Gauge("snapshot.age_seconds", ToSeconds(report.snapshot_age),
            "Time since the snapshot was published.");
  out.Gauge("snapshot.confirmation_age_seconds", ToSeconds(report.confirmation_age),
            "Time since the database confirmed the snapshot.");
  out.Gauge("filter.in_use", report.is_filtering, "0 while reads are answered unfiltered.");
  out.Gauge("filter.too_large", report.is_too_large,
            "1 if the catalog does not fit --max-filter-bytes.");
  const ExactSet* exact = has ? snapshot->exact.get() : nullptr;
  out.Gauge("cache.bytes", exact != nullptr && exact->is_in_memory() ? exact->memory_bytes() : 0,
            "The memory of the exact set; 0 while it is in the digest file.");
  out.Gauge("cache.digests", exact == nullptr ? 0 : exact->size(),
            "Digests in the exact set, in memory or on disk.");
  out.Gauge("cache.complete", exact != nullptr,
            "1 while the catalog has an exact set, in memory or on disk.");
  const SavedFile saved = exact == nullptr ? SavedFile{} : snapshot->saved.value_or(SavedFile{});
  out.Gauge("digest_file.bytes", saved.bytes,
            "The size of the digest file in use; 0 if there is none.");
  out.Gauge("digest_file.unmerged_changes", saved.changes_since,
            "Additions and removals since that file was written.");
  out.Gauge("live_digests", report.head.live_count, "Digests at the database's head.");
}

void AddCounters(const CatalogCounters& counters, Families& out) {
  out.Counter("negative.count", counters.negatives, "Digests answered absent by the filter.");
  out.Counter("maybe.count", counters.maybes, "Digests that the filter did not rule out.");
  out.Counter("cache.hit.count", counters.cache_hits, "Maybes that were settled without a query.");
  out.Counter("digest_file.hit.count", counters.file_hits, "Those that the digest file settled.");
  out.Counter("digest_file.merge.count", counters.merges, "Digest files written without a scan.");
  out.Counter("unfiltered.count", counters.unfiltered, "Digests answered without a filter.");
  out.Counter("false_positive.count", counters.false_positives, "Maybes that were absent.");
  out.Counter("store_drift.count", counters.store_drift,
              "Catalogued digests that the store did not have.");
  out.Counter("request.failure.count", counters.failed_requests, "Reads that ended in an error.");
  out.Counter("snapshot.load_failure.count", counters.load_failures,
              "Scans and files that failed.");
  out.Counter("snapshot.save_failure.count", counters.save_failures,
              "Snapshot files that were not saved.");
  out.Counter("snapshot.scan.count", counters.scans, "Scans that were published.");
  out.Counter("snapshot.warm_start.count", counters.warm_starts,
              "Snapshot files that were published.");
  out.Counter("snapshot.lost_history.count", counters.lost_histories,
              "Snapshots dropped because the database no longer had their version.");
  out.Distribution("request.duration_seconds", counters.latency, "Time to answer a read.");
  out.Distribution("request.batch_size", counters.batch_size, "Digests in a read.");
}

void AddWrites(const CatalogReport& report, Families& out) {
  const CatalogCounters& counters = *report.counters;
  out.Counter("write.count", counters.writes, "Updates and imports that this server committed.");
  out.Counter("write.failure.count", counters.failed_writes, "Those that ended in an error.");
  out.Counter("write.transaction.count", counters.write_transactions,
              "The transactions that the committed ones shared.");
  out.Counter("write.added.count", counters.digests_added, "Digests that they added.");
  out.Counter("write.removed.count", counters.digests_removed, "Digests that they removed.");
  out.Gauge("write.waiting", counters.writes_waiting.load(), "Writes that wait for their commit.");
  out.Distribution("write.duration_seconds", counters.write_latency, "Time to commit a write.");
  out.Gauge("lock.held_seconds", report.lock ? ToSeconds(report.lock->held_for) : 0,
            "How long one transaction has held the catalog's lock.");
}

void AddCollection(const CatalogReport& report, Families& out) {
  const CollectionCounts& counts = report.collection;
  out.Gauge("lease.open", counts.open_leases, "Open leases, on all servers.");
  out.Gauge("lease.oldest_age_seconds", ToSeconds(counts.oldest_lease_age),
            "The age of the oldest open lease; 0 if there is none.");
  out.Gauge("collection.retired_digests", counts.retired,
            "Digests that a collector has made absent, and that wait for the grace or a lease.");
  out.Gauge("collection.claimed_digests", counts.claimed,
            "Digests that cannot be added until a collector has deleted their blobs.");
  out.Gauge("collection.running", counts.collector.has_value(), "1 while a collector runs.");
  out.Gauge("collection.restored", report.serving.is_restored,
            "1 from a restore until the catalog is compared with its store.");
  out.Gauge("collection.lost_digests", counts.lost,
            "Digests that something refers to, and whose blobs are gone.");
  out.Counter("collection.deleted.count", counts.deleted_total, "Blobs that runs have deleted.");
  out.Gauge("collection.last_success_timestamp_seconds", counts.succeeded_at_unix_s,
            "When a run last succeeded; 0 if none has.");
  out.Gauge("collection.refused", !counts.refusal.empty(), "1 if a guard refused the last run.");
  out.Gauge("collection.claims_held_seconds", ToSeconds(counts.claims_held_for),
            "For how much longer the claims of a collector that fell silent are kept.");
  out.Gauge("collection.run_age_seconds", ToSeconds(counts.run_age),
            "How long the present run has taken; 0 if there is none.");
  out.Gauge("collection.task_age_seconds", ToSeconds(counts.task_age),
            "How long the present run's task has taken, with its phase as a label.",
            {{"phase", counts.collector ? counts.phase : "idle"}});
}

void AddAttachment(const AttachmentReport& report, Families& out) {
  const Attachment& attachment = report.attachment;
  out.Counter("attachment.audit.row.count", report.audited_rows, "Rows that audits have checked.");
  out.Counter("attachment.audit.mismatch.count", report.audit_mismatches,
              "Digests that audits found to differ from the table.");
  out.Gauge("attachment.dirty", attachment.state == AttachmentState::kDirty,
            "1 while the catalog must be compared with its table.");
  out.Gauge("attachment.filling", attachment.state == AttachmentState::kFilling,
            "1 until the first fill is committed.");
  out.Gauge("attachment.skipped_rows", attachment.skipped_rows,
            "Rows that hold no SHA-256 digest.");
  out.Gauge("attachment.journal_lag_seconds", ToSeconds(Clock::Real().Now() - report.current_as_of),
            "Time since every write to the table was known to be in a version.");
}

void AddFeed(const FeedReport& feed, Families& out) {
  const FeedState& state = feed.state;
  out.Gauge("sync.last_success_timestamp_seconds", state.synced_at_unix_s,
            "When a sync last committed, on any server; 0 if none has.");
  out.Gauge("sync.interval_seconds", ToSeconds(feed.sync_interval),
            "The value of --sync-interval.");
  out.Gauge("sync.failing", !state.problem.empty(), "1 if the last sync failed or was refused.");
  out.Gauge("sync.skipped_files", state.last_sync.skipped,
            "Files at a blob's path that held no blob.");
  out.Gauge("sync.unmatched_files", state.last_sync.unmatched,
            "Files that are named like a digest and match no layout.");
  out.Counter("event.refused.count", feed.refused_events, "Deliveries refused for their token.");
  out.Counter("sync.count", state.sync_count, "Syncs that committed, on all servers.");
  out.Counter("sync.drift.added.count", state.drift_added, "Digests that all but the first added.");
  out.Counter("sync.drift.removed.count", state.drift_removed, "Digests that they removed.");
  out.Gauge("event.last_timestamp_seconds", state.event_at_unix_s,
            "When an event about a blob was last recorded, on any server; 0 if none was.");
  out.Counter("event.count", feed.events, "Events about blobs that this server recorded.");
  out.Counter("event.ignored.count", feed.ignored_events, "Events about anything else.");
  out.Counter("event.failure.count", feed.failed_events, "Events that it could not record.");
}

// If not all can be shown, those come first that alerts may be about, and then the busiest. The
// counts only grow, so the choice changes little from one scrape to the next.
std::vector<const CatalogReport*> RankCatalogs(std::span<const CatalogReport> catalogs,
                                               size_t most_shown) {
  using Rank = std::tuple<bool, bool, uint64_t, uint64_t>;
  std::vector<std::pair<Rank, const CatalogReport*>> ranks;
  ranks.reserve(catalogs.size());
  for (const CatalogReport& report : catalogs) {
    const CatalogCounters& counters = *report.counters;
    const bool is_watched =
        report.feed_summary || report.attachment || report.serving.head.is_collected;
    const uint64_t use = counters.negatives + counters.maybes + counters.unfiltered +
                         counters.failed_requests + counters.writes + counters.failed_writes;
    ranks.emplace_back(Rank(!report.Problem().empty() || report.lock, is_watched, use,
                            report.serving.head.live_count),
                       &report);
  }
  // Among equals, the order of names stays, which is that of the addresses.
  if (ranks.size() > most_shown) {
    std::ranges::sort(ranks, [](const auto& a, const auto& b) {
      return std::tie(b.first, a.second) < std::tie(a.first, b.second);
    });
  }
  std::vector<const CatalogReport*> ranked(ranks.size());
  std::ranges::transform(ranks, ranked.begin(), [](const auto& entry) { return entry.second; });
  return ranked;
}

}  // namespace

std::string RenderMetrics(Services& services, const Pool& primary, const Gatekeeper& gatekeeper,
                          std::optional<int64_t> certificate_expiry, size_t most_catalogs) {
  const Registry& registry = services.registry();
  const ExistenceService& service = services.existence();
  Families out;
  out.Gauge("database.up", registry.database_status().ok(), "1 if the last poll succeeded.");
  out.Gauge("database.connections", primary.open_connections(), "Connections to the primary.");
  out.Gauge("lookup.queue_depth", service.queue_depth(), "Lookups that wait for a worker.");
  out.Gauge("lookup.queued_digests", service.queued_digests(),
            "What counts against --max-queued-digests.");
  out.Gauge("target_fpp", registry.options().filter.target_fpp, "The value of --target-fpp.");
  out.Gauge("request.bytes", services.budget().used_bytes(),
            "What counts against --max-request-bytes.");
  out.Counter("token.refusal.count", gatekeeper.refusal_count(),
              "Calls and logins with a token that is not known.");
  if (certificate_expiry) {
    out.Gauge("tls.certificate_expiry_timestamp_seconds", *certificate_expiry,
              "When the certificate in use expires.");
  }
  const ServerReport all = services.catalogs().ReportAll(Caller());
  out.Gauge("database.size_bytes", all.database_size_bytes,
            "The disk space of all catalogs' tables and indexes.");
  const std::vector<const CatalogReport*> ranked = RankCatalogs(all.catalogs, most_catalogs);
  const auto omitted = std::span(ranked).subspan(std::min(most_catalogs, ranked.size()));
  out.Gauge("catalogs", ranked.size(), "Catalogs in the database.");
  out.Gauge("catalogs.omitted", omitted.size(),
            "Catalogs beyond --metrics-max-catalogs, which have no series of their own.");
  out.Gauge("catalogs.with_problem",
            std::ranges::count_if(ranked, [](const auto* one) { return !one->Problem().empty(); }),
            "Catalogs for which the status shows a problem, omitted ones included.");
  for (const CatalogReport* shown : std::span(ranked).first(ranked.size() - omitted.size())) {
    const CatalogReport& report = *shown;
    out.SetCatalog(report.serving.head.name);
    AddFilter(report.serving, out);
    AddCounters(*report.counters, out);
    AddWrites(report, out);
    AddCollection(report, out);
    if (report.attachment) AddAttachment(*report.attachment, out);
    if (report.feed) AddFeed(*report.feed, out);
    if (report.feed || report.feed_summary) {
      out.Gauge("sync.abandoned", report.has_abandoned_feed(),
                "1 if the catalog is fed, and no server has its feed any longer.");
    }
  }
  return out.Render();
}

}  // namespace artifact_bloom
