#include "src/refresh/load.h"

#include "src/filter/filter_builder.h"
#include "src/refresh/rebuild_policy.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

// Makes what a plan asks for from the digests of one revision.
class BuildingSink final : public ScanSink {
 public:
  BuildingSink(const ServingContext& context, const CatalogHead& catalog, const LoadPlan& plan)
      : context_(context), catalog_(catalog), plan_(plan) {}

  Status Begin(const Revision& revision, uint64_t live_count) override {
    const MutexLock lock(mutex_);
    revision_ = revision;
    live_count_ = live_count;
    read_count_ = 0;
    sample_.clear();
    filter_.reset();
    known_.reset();
    if (plan_.builds_filter) {
      AB_ASSIGN_OR_RETURN(
          filter_, FilterBuilder::Create(SpecFor(context_.options, live_count), SecretRandom(),
                                         context_.options.max_filter_bytes));
    }
    if (plan_.share != nullptr && plan_.share->Claim(live_count) >= live_count) {
      known_ = std::make_unique<KnownSetBuilder>(live_count);
    }
    if (plan_.writes_digest_file) {
      draft_ =
          context_.archive->BeginDigests(catalog_.name, {catalog_.identity, revision, live_count},
                                         /*is_sorted=*/plan_.source == LoadSource::kDiskSet);
    }
    return OkStatus();
  }

  Status Add(std::span<const Digest> digests) override {
    if (context_.stop.stop_requested()) return Cancelled("the server is stopping");
    if (digests.empty()) return OkStatus();
    if (filter_ != nullptr) AB_RETURN_IF_ERROR(filter_->Add(digests));
    if (known_ != nullptr) known_->Add(digests);
    const MutexLock lock(mutex_);
    read_count_ += digests.size();
    if (sample_.size() < kMaxSample) {
      sample_.insert(sample_.end(), {digests.front(), digests[digests.size() / 2], digests.back()});
    }
    if (draft_.ok() && *draft_ != nullptr) {
      if (const Status written = (*draft_)->Add(digests); !written.ok()) draft_ = written;
    }
    return OkStatus();
  }

  // Succeeds only if the count matches, and all that was built has a sample of the digests.
  StatusOr<Loaded> Finish() {
    const MutexLock lock(mutex_);
    if (read_count_ != live_count_) {
      return Because(Cause::kMiscounted,
                     DataLoss("it has ", read_count_, " digests, but its version ",
                              revision_.version, " should have ", live_count_,
                              ", as after a restore over an existing schema; restore it again as "
                              "docs/operations.md describes"));
    }
    Loaded loaded{.revision = revision_, .is_filter_new = filter_ != nullptr};
    if (filter_ != nullptr) loaded.filter = FilterBuilder::Finish(std::move(filter_));
    if (known_ != nullptr) loaded.known = std::move(*known_).Finish();
    for (const Digest& digest : sample_) {
      if ((loaded.filter != nullptr && loaded.filter->Check(digest) != Probe::kMaybe) ||
          (known_ != nullptr && !loaded.known.Contains(digest))) {
        return DataLoss("what the scan built has lost a digest");
      }
    }
    if (plan_.writes_digest_file) {
      const auto file = draft_.ok() ? (*draft_)->Finish(context_.stop) : draft_.status();
      loaded.digest_file = file.value_or(nullptr);
      loaded.file_problem = WithContext(file.status(), "the digest file was not written");
    }
    return loaded;
  }

 private:
  static constexpr size_t kMaxSample = 10'000;

  const ServingContext& context_;
  const CatalogHead& catalog_;
  const LoadPlan& plan_;
  // Begin sets these four while no Add runs, and both builders are thread-safe.
  Revision revision_;
  uint64_t live_count_ = 0;
  std::unique_ptr<FilterBuilder> filter_;
  std::unique_ptr<KnownSetBuilder> known_;

  Mutex mutex_;
  uint64_t read_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Digest> sample_ ABSL_GUARDED_BY(mutex_);
  // A disk that fails, or is full, leaves an error here, and the rest of the load goes on.
  StatusOr<std::unique_ptr<DigestFileDraft>> draft_ ABSL_GUARDED_BY(mutex_){nullptr};
};

StatusOr<Loaded> LoadDiskSet(BuildingSink sink, const DiskSet& set, const Revision& revision) {
  AB_RETURN_IF_ERROR(sink.Begin(revision, set.size()));
  AB_RETURN_IF_ERROR(set.ForEach([&](std::span<const Digest> batch) { return sink.Add(batch); }));
  return sink.Finish();
}

StatusOr<LabelledFilter> LoadSavedFilter(const ServingContext& context,
                                         const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(LabelledFilter saved,
                      context.archive->LoadFilter(catalog, context.options.max_filter_bytes));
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

StatusOr<std::shared_ptr<const DigestFile>> OpenSavedDigests(const ServingContext& context,
                                                             const CatalogHead& catalog) {
  if (!context.keeps_digest_files()) return NotFound("the known set is off");
  AB_ASSIGN_OR_RETURN(auto file, context.archive->OpenDigests(catalog.name));
  if (file->label().catalog_identity != catalog.identity)
    return DataLoss("the digest file is of another catalog");
  return file;
}

// A file that is missing is no problem: the other one may be enough.
Status RefusalOf(const Status& outcome) {
  return absl::IsNotFound(outcome) ? OkStatus() : WithContext(outcome, "snapshot file refused");
}

StatusOr<Loaded> LoadSavedFiles(const ServingContext& context, const CatalogHead& catalog) {
  StatusOr<LabelledFilter> saved = LoadSavedFilter(context, catalog.name);
  const auto file = OpenSavedDigests(context, catalog);
  if (!file.ok()) {
    if (!saved.ok()) return absl::IsNotFound(saved.status()) ? file.status() : saved.status();
    return Loaded{.revision = saved->revision,
                  .filter = saved->filter,
                  .file_problem = RefusalOf(file.status())};
  }
  const Revision revision = (*file)->label().revision;
  if (saved.ok() && saved->revision == revision)
    return Loaded{.revision = revision, .filter = saved->filter, .digest_file = *file};

  // A server that is killed between writing the two files leaves them at different versions.
  if (saved.ok()) saved = DataLoss("it is of another catalog or version than the digest file");
  const LoadPlan filter_alone{.source = LoadSource::kDiskSet};
  AB_ASSIGN_OR_RETURN(Loaded loaded,
                      LoadDiskSet({context, catalog, filter_alone}, DiskSet(*file), revision));
  loaded.digest_file = *file;
  loaded.file_problem = RefusalOf(saved.status());
  return loaded;
}

}  // namespace

StatusOr<Loaded> RunLoad(const ServingContext& context, const CatalogHead& catalog,
                         const LoadPlan& plan) {
  if (plan.source == LoadSource::kSavedFiles) return LoadSavedFiles(context, catalog);
  if (plan.source == LoadSource::kDiskSet)
    return LoadDiskSet({context, catalog, plan}, *plan.snapshot->disk, plan.snapshot->head);
  BuildingSink sink(context, catalog, plan);
  AB_RETURN_IF_ERROR(context.change_log.Scan(catalog.name, sink, context.stop));
  return sink.Finish();
}

}  // namespace artifact_bloom
