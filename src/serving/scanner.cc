#include "src/serving/scanner.h"

#include <mutex>
#include <vector>

#include "src/filter/filter_builder.h"
#include "src/serving/rescan_policy.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

class FilterSink final : public ScanSink {
 public:
  explicit FilterSink(const CoordinatorOptions& options) : options_(options) {}

  Status Begin(const Revision& revision, uint64_t live_count) override {
    revision_ = revision;
    live_count_ = live_count;
    sample_.clear();
    builder_.reset();
    AB_ASSIGN_OR_RETURN(builder_, FilterBuilder::Create(SpecFor(options_, live_count),
                                                        SecretRandom(), options_.max_filter_bytes));
    return OkStatus();
  }

  Status Add(std::span<const Digest> digests) override {
    if (digests.empty()) return OkStatus();
    AB_RETURN_IF_ERROR(builder_->Add(digests));
    const std::lock_guard lock(sample_mutex_);
    if (sample_.size() < kMaxSample) {
      sample_.insert(sample_.end(), {digests.front(), digests[digests.size() / 2], digests.back()});
    }
    return OkStatus();
  }

  StatusOr<LabelledFilter> Finish() {
    auto filter = FilterBuilder::Finish(std::move(builder_));
    if (filter->info().inserted_items != live_count_) {
      return DataLoss("the scan read ", filter->info().inserted_items, " digests, but version ",
                      revision_.version, " has ", live_count_);
    }
    for (const Digest& digest : sample_) {
      if (filter->Check(digest) != Probe::kMaybe) return DataLoss("the filter lost a digest");
    }
    return LabelledFilter{std::move(filter), revision_};
  }

 private:
  static constexpr size_t kMaxSample = 10'000;

  const CoordinatorOptions& options_;
  Revision revision_;
  uint64_t live_count_ = 0;
  std::unique_ptr<FilterBuilder> builder_;
  std::mutex sample_mutex_;
  std::vector<Digest> sample_;
};

}  // namespace

StatusOr<LabelledFilter> ScanCatalog(const CoordinatorContext& context,
                                     const std::string& catalog) {
  FilterSink sink(context.options);
  AB_RETURN_IF_ERROR(context.source.Scan(catalog, sink, context.stop));
  return sink.Finish();
}

StatusOr<LabelledFilter> LoadSavedFilter(const CoordinatorContext& context,
                                         const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(LabelledFilter saved,
                      context.store->Load(catalog, context.options.max_filter_bytes));
  if (saved.revision.commit_id == CommitId{}) {
    return DataLoss("it was built from a listing, not from a catalog");
  }
  const FilterSpec& found = saved.filter->info().spec;
  const FilterSpec& wanted = context.options.filter;
  if (found.kind != wanted.kind || found.target_fpp != wanted.target_fpp ||
      found.expected_items < wanted.expected_items) {
    return NotFound("the saved filter was built with other options");
  }
  return saved;
}

}  // namespace artifact_bloom
