#include "cli/support/status_view.h"

#include <absl/time/time.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "src/util/text.h"

namespace artifact_bloom {
namespace {

std::string Percent(double ratio) { return absl::StrFormat("%.4g%%", 100 * ratio); }

std::string StateText(const v1::CatalogStatus& status) {
  if (status.state() == "filtered")
    return status.scanning() ? "filtered, and rescanning" : "filtered";
  if (status.state() == "loading") return "unfiltered: the filter is loading";
  if (status.state() == "stale") return "unfiltered: the database has not confirmed the filter";
  if (status.state() == "too_large") return "unfiltered: the filter is too large";
  return status.state();
}

std::string LastSyncText(const v1::FeedStatus& feed) {
  if (feed.last_sync_time() == 0) return "none yet";
  return Cat(TimeText(feed.last_sync_time()), ": listed ", WithCommas(feed.last_sync_listed()),
             ", skipped ", WithCommas(feed.last_sync_skipped()), ", added ",
             WithCommas(feed.last_sync_added()), ", removed ",
             WithCommas(feed.last_sync_removed()));
}

// Calls `line` with the label and the pieces of each line.
void DescribeFeed(const v1::CatalogStatus& status, const auto& line) {
  if (status.has_feed()) {
    const v1::FeedStatus& feed = status.feed();
    line("fed from", feed.source(), feed.syncing() ? ", syncing now" : "");
    line("last sync", LastSyncText(feed));
    if (feed.last_sync_unmatched() > 0) line("not followed", feed.unmatched_advice());
    line("drift repaired", WithCommas(feed.drift_added()), " added and ",
         WithCommas(feed.drift_removed()), " removed since the first sync");
    line("last event", feed.last_event_time() == 0 ? "none yet" : TimeText(feed.last_event_time()));
  } else if (status.has_last_sync_time()) {
    line("fed by", "another server; last sync ",
         status.last_sync_time() == 0 ? "none yet" : TimeText(status.last_sync_time()));
  }
}

void DescribeCollection(const v1::CollectionStatus& collection, const auto& line) {
  if (collection.open_leases() > 0) {
    line("leases", WithCommas(collection.open_leases()), " open, the oldest for ",
         std::lround(collection.oldest_lease_age_seconds()), "s");
  }
  if (collection.retired_digests() + collection.claimed_digests() > 0) {
    line("garbage", WithCommas(collection.retired_digests()), " retired, ",
         WithCommas(collection.claimed_digests()), " claimed");
  }
  if (collection.collecting()) {
    line("collecting", collection.collector(), ", for ", std::lround(collection.run_age_seconds()),
         "s; now ", collection.phase());
  }
  if (collection.last_success_time() > 0 || collection.deleted_total() > 0) {
    line("last collected",
         collection.last_success_time() == 0 ? "never to the end"
                                             : TimeText(collection.last_success_time()),
         "; ", WithCommas(collection.deleted_total()), " deleted in all");
  }
  if (collection.lost_digests() > 0) line("lost", WithCommas(collection.lost_digests()), " blobs");
}

}  // namespace

std::string TimeText(double unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixSeconds(std::lround(unix_seconds)),
                          absl::UTCTimeZone());
}

std::string ProblemText(const v1::CatalogStatus& status) {
  if (!status.problem().empty()) return Printable(status.problem());
  return status.state() == "filtered" || status.state() == "loading" ? "" : StateText(status);
}

std::string StatusText(const v1::CatalogStatus& status) {
  std::string text = Cat("catalog ", status.name(), "\n");
  const auto line = [&](const char* label, const auto&... pieces) {
    text += absl::StrFormat("  %-16s%s\n", label, Printable(Cat(pieces...)));
  };
  line("version", status.catalog_version(), " (commit ", ToHex(AsBytes(status.commit_id())), ")");
  line("digests", WithCommas(status.digest_count()));
  if (status.algorithm() != "sha256") line("algorithm", status.algorithm());
  line("state", StateText(status));
  if (status.has_attachment()) {
    const v1::AttachmentStatus& attachment = status.attachment();
    line("attached to", attachment.table(), ": ", attachment.state(), ", ",
         WithCommas(attachment.skipped_rows()), " rows skipped");
    line("--digest", attachment.digest_sql());
    line("--where", attachment.where_sql());
    if (!attachment.dirty_reason().empty()) line("dirty because", attachment.dirty_reason());
  }
  DescribeFeed(status, line);
  DescribeCollection(status.collection(), line);
  if (!status.problem().empty()) line("problem", status.problem());
  if (status.has_lock()) {
    line("locked", "for ", std::lround(status.lock().held_seconds()), "s or more by ",
         status.lock().holder());
  }
  if (status.waiting_writes() > 0) line("writes waiting", WithCommas(status.waiting_writes()));
  const v1::AnswerCounts& answers = status.answers();
  if (status.has_filter()) {
    const v1::FilterStatus& filter = status.filter();
    line("filter", filter.kind(), ", ", HumanBytes(filter.size_bytes()), ", holds ",
         WithCommas(filter.inserted_items()), " of ", WithCommas(filter.expected_items()));
    line("false positives", "target ", Percent(filter.target_fpp()), ", modelled ",
         Percent(filter.modelled_fpp()), ", observed ",
         answers.negatives() + answers.false_positives() == 0 ? "none yet"
                                                              : Percent(answers.observed_fpp()));
  }
  if (status.has_cache()) {
    const v1::CacheStatus& cache = status.cache();
    line("known set", cache.complete() ? "complete, " : "not loaded, ",
         HumanBytes(cache.size_bytes()), ", holds ", WithCommas(cache.digest_count()), "; settled ",
         WithCommas(answers.cache_hits()), " of ", WithCommas(answers.maybes()), " maybes");
  }
  if (status.cache().has_file()) {
    const v1::DigestFileStatus& file = status.cache().file();
    line("digest file", HumanBytes(file.size_bytes()), " at version ", file.catalog_version(), ", ",
         WithCommas(file.unmerged_changes()), " changes since; ",
         file.answers_reads() ? "answers reads" : "kept for a restart");
  }
  line("lookups saved", Percent(answers.lookups_saved_ratio()), " of ",
       WithCommas(answers.negatives() + answers.maybes() + answers.unfiltered()),
       " digests asked for");
  return text;
}

}  // namespace artifact_bloom
