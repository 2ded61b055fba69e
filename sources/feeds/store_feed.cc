#include "sources/feeds/store_feed.h"

#include <algorithm>
#include <latch>

#include "platform/http_client.h"
#include "sources/feeds/layout.h"
#include "sources/store/store_path.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Each layout costs a request for every blob that is gone.
constexpr size_t kMostLayouts = 32;
// It follows the last layout if the source has more.
constexpr std::string_view kMoreLayouts = "*";

// What an event's key may stand for. Amazon and MinIO encode it as in a form, where a plus is a
// space. Other stores leave a plus as it is, or the whole key.
std::vector<std::string> ReadingsOf(const std::string& key) {
  std::vector<std::string> readings = {FormDecode(key)};
  // A key whose slashes are encoded has been through MinIO's encoder.
  if (!key.contains('/')) return readings;
  readings.push_back(PercentDecode(key));
  readings.push_back(key);
  return readings;
}

// The path that the empty blob would have, if it were stored in the same way as this one.
std::optional<std::string> SampleOf(const Layouts& own, std::string_view path,
                                    const Digest& digest) {
  if (own.empty()) return LayoutOf(path, digest);
  const auto match = own.MatchWhole(path);
  return match ? std::optional(match->layout->Expand(own.algorithm(), own.algorithm().OfEmptyBlob(),
                                                     match->wildcards))
               : std::nullopt;
}

void NoteSample(const Layouts& own, std::string_view path, const Digest& digest,
                std::vector<std::string>& samples) {
  if (samples.size() > kMostLayouts) return;
  const std::optional<std::string> sample = SampleOf(own, path, digest);
  if (!sample || std::ranges::count(samples, *sample) > 0 || !IsPlainPath(*sample)) return;
  samples.emplace_back(samples.size() < kMostLayouts ? *sample : kMoreLayouts);
}

}  // namespace

StatusOr<Layouts> StoreSettings::ParseLayouts() const {
  Layouts parsed;
  for (const std::string& text : layouts)
    AB_RETURN_IF_ERROR(WithContext(parsed.Add(text), "layout ", Quoted(text)));
  return parsed;
}

StoreFeed::StoreFeed(std::string bucket, std::string root, const StoreSettings& settings)
    : bucket_(std::move(bucket)),
      root_(std::move(root)),
      name_(bucket_.empty() ? root_ : Cat("s3://", bucket_, "/", root_)),
      connections_(settings.connections),
      probe_threads_(settings.connections) {
  for (const Algorithm algorithm : Algorithm::All()) {
    Layouts layouts = settings.ParseLayouts().value();
    const Status fits = layouts.SetAlgorithm(algorithm);
    layouts_[algorithm.id()] =
        fits.ok() ? StatusOr<Layouts>(std::move(layouts))
                  : FailedPrecondition(fits, "; create the catalog with the store's --algorithm");
  }
}

// The reverse of SampleOf. It is unset for a sample from a time when the feed had another source or
// layouts.
std::optional<std::string> StoreFeed::PathLike(const Layouts& own, std::string_view sample,
                                               const Digest& digest) const {
  if (own.empty()) {
    std::optional<std::string> path = PathIn(sample, digest);
    return path && StorePath::Parse(root_ + *path, own.algorithm()).is_content() ? path
                                                                                 : std::nullopt;
  }
  const auto match = own.MatchWhole(sample);
  return match ? std::optional(match->layout->Expand(own.algorithm(), digest, match->wildcards))
               : std::nullopt;
}

StatusOr<SourceScan> StoreFeed::List(Algorithm algorithm,
                                     const std::function<Status(const Digest&)>& take,
                                     const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const Layouts own, layouts_.at(algorithm.id()));
  SourceScan scan;
  const auto on_entry = [&](const SourceEntry& entry) {
    if (entry.original.starts_with(name_))
      NoteSample(own, entry.original.substr(name_.size()), entry.digest, scan.layouts);
    return take(entry.digest);
  };
  const auto on_skipped = [&](const Status& cause) {
    if (scan.skipped++ == 0) LogMessage(LogLevel::kDebug, Cat("a sync skips ", cause));
  };
  // One damaged file must not keep every other change from the catalog.
  const SourceOptions options{.layouts = own,
                              .skip_invalid = true,
                              .is_unordered = true,
                              .connections = lists_in_sequence_next_ ? 1 : connections_,
                              .stop = stop};
  const SourceSink sink{on_entry, on_skipped};
  DigestReceiver receiver(name_, options, sink);
  const StatusOr<bool> is_surely_empty = Read(receiver);
  lists_in_sequence_next_ = absl::IsAborted(is_surely_empty.status());
  AB_ASSIGN_OR_RETURN(scan.is_surely_empty, is_surely_empty);
  scan.unmatched = receiver.unmatched().count();
  scan.unmatched_advice = receiver.unmatched().Describe();
  return scan;
}

std::optional<BlobHint> StoreFeed::Recognize(Algorithm algorithm, const StoreEvent& event) const {
  const StatusOr<Layouts>& own = layouts_.at(algorithm.id());
  if (!own.ok() || (event.digest && algorithm != kSha256)) return std::nullopt;
  if (event.digest) return BlobHint{*event.digest};
  if (bucket_.empty() || event.bucket != bucket_) return std::nullopt;
  std::optional<BlobHint> hint;
  for (const std::string& key : ReadingsOf(event.key)) {
    const std::optional<BlobHint> reading = RecognizeKey(*own, key);
    if (!hint) {
      hint = reading;
    } else if (reading && reading->digest == hint->digest) {
      std::ranges::copy(reading->paths, std::back_inserter(hint->paths));
    }
  }
  return hint;
}

std::optional<BlobHint> StoreFeed::RecognizeKey(const Layouts& own, std::string_view key) const {
  if (!key.starts_with(root_)) return std::nullopt;
  const std::string_view path = key.substr(root_.size());
  if (!IsPlainPath(path) || IsBelowFolderOfCopies(path)) return std::nullopt;
  if (!own.empty()) {
    const auto match = own.MatchWhole(path);
    return match ? std::optional(BlobHint{match->digest, {std::string(path)}}) : std::nullopt;
  }
  const StorePath parsed = StorePath::Parse(key, own.algorithm());
  if (!parsed.is_content() || !parsed.digest.ok()) return std::nullopt;
  // Only the layouts can tell whether such a file is a blob.
  if (parsed.kind == StorePath::Kind::kActionKeyOrLfsContent) return BlobHint{*parsed.digest};
  return BlobHint{*parsed.digest, {std::string(path)}};
}

StatusOr<std::vector<Finding>> StoreFeed::Observe(Algorithm algorithm,
                                                  std::span<const BlobHint> blobs,
                                                  std::span<const std::string> layouts,
                                                  const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Layouts own, layouts_.at(algorithm.id()));
  std::vector<StatusOr<Finding>> outcomes(blobs.size(), Finding::kUnknown);
  std::atomic<bool> has_failed = false;
  const auto ended = std::make_shared<std::latch>(std::ssize(blobs));
  for (size_t i = 0; i < blobs.size(); ++i) {
    probe_threads_.Post([&, i, ended] {
      if (!has_failed) outcomes[i] = LookFor(own, blobs[i], layouts, caller);
      if (!outcomes[i].ok()) has_failed = true;
      ended->count_down();
    });
  }
  ended->wait();
  std::vector<Finding> found;
  for (const StatusOr<Finding>& outcome : outcomes) {
    AB_RETURN_IF_ERROR(outcome.status());
    found.push_back(*outcome);
  }
  if (std::ranges::count(found, Finding::kAbsent) > 0) AB_RETURN_IF_ERROR(CheckExists(caller.stop));
  return found;
}

// A blob that is gone from one place may still be in another.
StatusOr<Finding> StoreFeed::LookFor(const Layouts& own, const BlobHint& blob,
                                     std::span<const std::string> layouts,
                                     const CallLimits& caller) const {
  std::vector<std::string> paths = blob.paths;
  const auto add_path = [&](const std::optional<std::string>& path) {
    if (path && IsPlainPath(*path) && std::ranges::count(paths, *path) == 0) paths.push_back(*path);
  };
  for (const std::string& sample : layouts) add_path(PathLike(own, sample, blob.digest));
  for (const DigestTemplate& layout : own.templates()) {
    if (!layout.has_wildcards()) add_path(layout.Expand(own.algorithm(), blob.digest));
  }
  // A registry names no path, and the last sync may have come before its first blob.
  if (blob.paths.empty()) add_path(PathLike(own, RegistryLayout(root_), blob.digest));
  const bool has_more_layouts = std::ranges::count(layouts, kMoreLayouts) > 0;
  for (const std::string& path : paths) {
    AB_RETURN_IF_ERROR(caller.Check(Clock::Real().Now()));
    AB_ASSIGN_OR_RETURN(const bool is_there, Holds(path, blob.digest, caller.stop));
    if (!is_there) continue;
    const std::optional<std::string> layout = SampleOf(own, path, blob.digest);
    const bool is_new = layout && !has_more_layouts && std::ranges::count(layouts, *layout) == 0;
    return is_new ? Finding::kPresentInNewLayout : Finding::kPresent;
  }
  // Without a path from the event, a * may stand for a folder that is new since the last sync.
  const bool may_be_elsewhere =
      has_more_layouts ||
      (blob.paths.empty() && std::ranges::any_of(own.templates(), &DigestTemplate::has_wildcards));
  return may_be_elsewhere ? Finding::kUnknown : Finding::kAbsent;
}

}  // namespace artifact_bloom
