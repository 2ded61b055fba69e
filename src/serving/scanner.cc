#include "src/serving/scanner.h"

#include <mutex>
#include <vector>

#include "src/filter/filter_builder.h"
#include "src/serving/rescan_policy.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

class BuildingSink final : public ScanSink {
 public:
  BuildingSink(const ServingOptions& options, const ScanGoal& goal)
      : options_(options), goal_(goal) {}

  Status Begin(const Revision& revision, uint64_t live_count) override {
    revision_ = revision;
    live_count_ = live_count;
    read_count_ = 0;
    sample_.clear();
    filter_.reset();
    known_.reset();
    if (goal_.builds_filter) {
      AB_ASSIGN_OR_RETURN(filter_,
                          FilterBuilder::Create(SpecFor(options_, live_count), SecretRandom(),
                                                options_.max_filter_bytes));
    }
    if (goal_.share != nullptr && goal_.share->Claim(live_count) >= live_count) {
      known_ = std::make_unique<KnownSetBuilder>(live_count);
    }
    return OkStatus();
  }

  Status Add(std::span<const Digest> digests) override {
    if (digests.empty()) return OkStatus();
    if (filter_ != nullptr) AB_RETURN_IF_ERROR(filter_->Add(digests));
    if (known_ != nullptr) known_->Add(digests);
    const std::lock_guard lock(mutex_);
    read_count_ += digests.size();
    if (sample_.size() < kMaxSample) {
      sample_.insert(sample_.end(), {digests.front(), digests[digests.size() / 2], digests.back()});
    }
    return OkStatus();
  }

  StatusOr<Loaded> Finish() {
    if (read_count_ != live_count_) {
      return DataLoss("the scan read ", read_count_, " digests, but version ", revision_.version,
                      " has ", live_count_);
    }
    Loaded loaded{revision_};
    if (filter_ != nullptr) loaded.filter = FilterBuilder::Finish(std::move(filter_));
    if (known_ != nullptr) loaded.known = std::move(*known_).Finish();
    for (const Digest& digest : sample_) {
      if ((loaded.filter != nullptr && loaded.filter->Check(digest) != Probe::kMaybe) ||
          (known_ != nullptr && !loaded.known.Contains(digest))) {
        return DataLoss("what the scan built has lost a digest");
      }
    }
    return loaded;
  }

 private:
  static constexpr size_t kMaxSample = 10'000;

  const ServingOptions& options_;
  const ScanGoal& goal_;
  Revision revision_;
  uint64_t live_count_ = 0;
  std::unique_ptr<FilterBuilder> filter_;
  std::unique_ptr<KnownSetBuilder> known_;
  std::mutex mutex_;
  uint64_t read_count_ = 0;
  std::vector<Digest> sample_;
};

}  // namespace

StatusOr<Loaded> ScanCatalog(const ServingContext& context, const std::string& catalog,
                             const ScanGoal& goal) {
  BuildingSink sink(context.options, goal);
  AB_RETURN_IF_ERROR(context.change_log.Scan(catalog, sink, context.stop));
  return sink.Finish();
}

StatusOr<Loaded> LoadSavedFilter(const ServingContext& context, const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(LabelledFilter saved,
                      context.archive->Load(catalog, context.options.max_filter_bytes));
  if (saved.revision.commit_id == CommitId{}) {
    return DataLoss("it was built from a listing, not from a catalog");
  }
  const FilterSpec& found = saved.filter->info().spec;
  const FilterSpec& wanted = context.options.filter;
  if (found.kind != wanted.kind || found.target_fpp != wanted.target_fpp ||
      found.expected_items < wanted.expected_items) {
    return NotFound("the saved filter was built with other options");
  }
  return Loaded{saved.revision, std::move(saved.filter)};
}

}  // namespace artifact_bloom
