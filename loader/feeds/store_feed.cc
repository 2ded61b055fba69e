#include "loader/feeds/store_feed.h"

#include <algorithm>
#include <latch>

#include "loader/feeds/layout.h"
#include "loader/store/store_path.h"
#include "platform/http_client.h"
#include "src/util/log.h"

namespace artifact_bloom {

StoreFeed::StoreFeed(std::string bucket, std::string root, size_t connections)
    : bucket_(std::move(bucket)),
      root_(std::move(root)),
      name_(bucket_.empty() ? root_ : Cat("s3://", bucket_, "/", root_)),
      connections_(connections),
      lookers_(connections) {}

StatusOr<SourceScan> StoreFeed::List(const std::function<Status(const Digest&)>& take,
                                     const std::stop_token& stop) {
  // Each costs a request for every blob that is gone.
  constexpr size_t kMostLayouts = 8;
  SourceScan scan;
  const auto on_entry = [&](const SourceEntry& entry) {
    if (scan.layouts.size() < kMostLayouts && entry.original.starts_with(name_)) {
      std::optional<std::string> layout =
          LayoutOf(entry.original.substr(name_.size()), entry.digest);
      if (layout && std::ranges::count(scan.layouts, *layout) == 0 && IsPlainPath(*layout))
        scan.layouts.push_back(*std::move(layout));
    }
    return take(entry.digest);
  };
  const auto on_skipped = [&](const Status& cause) {
    if (scan.skipped++ == 0) LogMessage(LogLevel::kDebug, Cat("a sync skips ", cause));
  };
  // One damaged file must not keep every other change from the catalog.
  const SourceOptions options{
      .skip_invalid = true, .is_unordered = true, .connections = connections_, .stop = stop};
  const SourceSink sink{on_entry, on_skipped};
  Collector collector(name_, options, sink);
  AB_ASSIGN_OR_RETURN(scan.is_surely_empty, Read(collector));
  return scan;
}

std::optional<BlobHint> StoreFeed::Recognize(const StoreEvent& event) const {
  if (event.digest) return BlobHint{*event.digest};
  if (bucket_.empty() || event.bucket != bucket_) return std::nullopt;
  // Some stores encode the key as in a form, and others send it as it is.
  if (std::optional<BlobHint> hint = RecognizeKey(FormDecode(event.key))) return hint;
  return RecognizeKey(event.key);
}

std::optional<BlobHint> StoreFeed::RecognizeKey(std::string_view key) const {
  if (!key.starts_with(root_) || !IsPlainPath(key.substr(root_.size()))) return std::nullopt;
  const StorePath parsed = StorePath::Parse(key);
  if (!parsed.is_content() || !parsed.digest.ok()) return std::nullopt;
  // Only the layouts can tell whether such a file is a blob.
  if (parsed.kind == StorePath::Kind::kActionKeyOrLfsContent) return BlobHint{*parsed.digest};
  return BlobHint{*parsed.digest, {std::string(key.substr(root_.size()))}};
}

StatusOr<std::vector<uint8_t>> StoreFeed::Look(std::span<const BlobHint> blobs,
                                               std::span<const std::string> layouts,
                                               const CallLimits& caller) {
  std::vector<StatusOr<bool>> outcomes(blobs.size(), false);
  std::atomic<bool> has_failed = false;
  const auto ended = std::make_shared<std::latch>(std::ssize(blobs));
  for (size_t i = 0; i < blobs.size(); ++i) {
    lookers_.Post([&, i, ended] {
      if (!has_failed) outcomes[i] = LookFor(blobs[i], layouts, caller);
      if (!outcomes[i].ok()) has_failed = true;
      ended->count_down();
    });
  }
  ended->wait();
  std::vector<uint8_t> found;
  for (const StatusOr<bool>& outcome : outcomes) {
    AB_RETURN_IF_ERROR(outcome.status());
    found.push_back(*outcome ? 1 : 0);
  }
  if (std::ranges::count(found, 0) > 0) AB_RETURN_IF_ERROR(CheckExists(caller.stop));
  return found;
}

// A blob that is gone from one place may still be in another.
StatusOr<bool> StoreFeed::LookFor(const BlobHint& blob, std::span<const std::string> layouts,
                                  const CallLimits& caller) const {
  std::vector<std::string> paths = blob.paths;
  const auto add_path = [&](std::string_view layout) {
    const std::string path = PathIn(layout, blob.digest).value_or("");
    // The layout may be from a time when the feed had another source.
    const StorePath parsed = StorePath::Parse(root_ + path);
    if (parsed.is_content() && IsPlainPath(path) && std::ranges::count(paths, path) == 0)
      paths.push_back(path);
  };
  std::ranges::for_each(layouts, add_path);
  // A registry names no path, and the last sync may have come before its first blob.
  if (blob.paths.empty()) add_path(RegistryLayout(root_));
  for (const std::string& path : paths) {
    AB_RETURN_IF_ERROR(caller.Check(Clock::Real().Now()));
    AB_ASSIGN_OR_RETURN(const bool is_there, Holds(path, blob.digest, caller.stop));
    if (is_there) return true;
  }
  return false;
}

}  // namespace artifact_bloom
