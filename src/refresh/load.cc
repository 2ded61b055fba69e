#include "src/refresh/load.h"

#include "src/filter/filter_builder.h"
#include "src/refresh/rebuild_policy.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

Contents ContentsAt(const CatalogHead& catalog, const Revision& revision,
                    std::shared_ptr<const Filter> filter) {
  return {.base = std::move(filter),
          .oldest_version = revision.version,
          .head = {revision},
          .unconfirmed_identity = catalog.identity};
}

// Reads use the file unless the contents have an image in memory.
void AddDigestFile(const std::shared_ptr<const DigestFile>& file, Contents& contents) {
  contents.saved = {file->label().revision, file->file_bytes()};
  contents.head.live_count = file->label().digest_count;
  if (contents.exact == nullptr) contents.exact = std::make_shared<const ExactSet>(file);
}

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
    image_.reset();
    draft_ = nullptr;
    AB_ASSIGN_OR_RETURN(filter_,
                        FilterBuilder::Create(SpecFor(context_.options, live_count), SecretRandom(),
                                              context_.options.max_filter_bytes));
    // If the system refuses the memory, the load goes on as for a catalog that does not fit.
    if (plan_.share != nullptr && plan_.share->Claim(live_count))
      image_ = MemoryImage::Builder::Create(live_count).value_or(nullptr);
    // An image sorts the digests, so the file is then written from it, at the end.
    if (plan_.writes_digest_file && image_ == nullptr)
      BeginFile(/*is_sorted=*/plan_.source != LoadSource::kDatabase);
    return OkStatus();
  }

  Status Add(std::span<const Digest> digests) override {
    if (context_.stop.stop_requested()) return Cancelled("the server is stopping");
    if (digests.empty()) return OkStatus();
    AB_RETURN_IF_ERROR(filter_->Add(digests));
    if (image_ != nullptr) image_->Add(digests);
    const MutexLock lock(mutex_);
    read_count_ += digests.size();
    if (sample_.size() < kMaxSample) {
      sample_.insert(sample_.end(), {digests.front(), digests[digests.size() / 2], digests.back()});
    }
    AddToFile(digests);
    return OkStatus();
  }

  // Succeeds only if the count matches, and the filter has a sample of the digests.
  StatusOr<Loaded> Finish() {
    const MutexLock lock(mutex_);
    if (read_count_ != live_count_) {
      return Because(Cause::kMiscounted,
                     DataLoss("it has ", read_count_, " digests, but its version ",
                              revision_.version, " should have ", live_count_,
                              ", as after a restore over an existing schema; restore it again as "
                              "docs/backups.md describes"));
    }
    Loaded loaded{ContentsAt(catalog_, revision_, FilterBuilder::Finish(std::move(filter_)))};
    Contents& contents = loaded.contents;
    for (const Digest& digest : sample_) {
      if (contents.base->Check(digest) != Probe::kMaybe)
        return DataLoss("the filter that was built has lost a digest");
    }
    if (image_ != nullptr) {
      AB_ASSIGN_OR_RETURN(auto image, std::move(*std::exchange(image_, nullptr)).Finish());
      contents.exact = std::make_shared<const ExactSet>(std::move(image), revision_.version);
    }
    if (plan_.writes_digest_file) {
      const auto file = FinishFile(contents.exact.get());
      if (file.ok()) AddDigestFile(*file, contents);
      loaded.file_problem = WithContext(file.status(), "the digest file was not written");
    }
    // While the folder has an older digest file, the filter beside it is worth more than this one.
    loaded.saves_filter =
        contents.saved || plan_.source == LoadSource::kDatabase || !context_.keeps_digest_files();
    return loaded;
  }

 private:
  static constexpr size_t kMaxSample = 10'000;

  void BeginFile(bool is_sorted) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    draft_ = context_.archive->BeginDigests(catalog_.name,
                                            {catalog_.identity, revision_, live_count_}, is_sorted);
  }

  void AddToFile(std::span<const Digest> digests) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!draft_.ok() || *draft_ == nullptr) return;
    if (const Status written = (*draft_)->Add(digests); !written.ok()) draft_ = written;
  }

  StatusOr<std::shared_ptr<const DigestFile>> FinishFile(const ExactSet* in_memory)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (in_memory != nullptr) BeginFile(/*is_sorted=*/true);
    AB_RETURN_IF_ERROR(draft_.status());
    DigestFileDraft& draft = **draft_;
    if (in_memory != nullptr) {
      AB_RETURN_IF_ERROR(in_memory->ForEach([&](std::span<const Digest> batch) {
        return context_.stop.stop_requested() ? Cancelled("the server is stopping")
                                              : draft.Add(batch);
      }));
    }
    return draft.Finish(context_.stop);
  }

  const ServingContext& context_;
  const CatalogHead& catalog_;
  const LoadPlan& plan_;
  // Begin sets these four while no Add runs, and both builders are thread-safe.
  Revision revision_;
  uint64_t live_count_ = 0;
  std::unique_ptr<FilterBuilder> filter_;
  std::unique_ptr<MemoryImage::Builder> image_;

  Mutex mutex_;
  uint64_t read_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Digest> sample_ ABSL_GUARDED_BY(mutex_);
  // A disk that fails, or is full, leaves an error here, and the rest of the load goes on.
  StatusOr<std::unique_ptr<DigestFileDraft>> draft_ ABSL_GUARDED_BY(mutex_){nullptr};
};

StatusOr<Loaded> LoadFromSet(BuildingSink sink, const ExactSet& set, const Revision& revision) {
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
  if (!context.keeps_digest_files()) return NotFound("--max-cache-bytes is 0");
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
    return Loaded{.contents = ContentsAt(catalog, saved->revision, saved->filter),
                  .file_problem = RefusalOf(file.status())};
  }
  const Revision revision = (*file)->label().revision;
  Loaded loaded;
  if (saved.ok() && saved->revision == revision) {
    loaded.contents = ContentsAt(catalog, revision, saved->filter);
  } else {
    // A server that is killed between writing the two files leaves them at different versions.
    if (saved.ok()) saved = DataLoss("it is of another catalog or version than the digest file");
    const LoadPlan filter_alone{.source = LoadSource::kExactSet};
    AB_ASSIGN_OR_RETURN(loaded,
                        LoadFromSet({context, catalog, filter_alone}, ExactSet(*file), revision));
    loaded.saves_filter = true;
    loaded.file_problem = RefusalOf(saved.status());
  }
  AddDigestFile(*file, loaded.contents);
  return loaded;
}

}  // namespace

StatusOr<Loaded> RunLoad(const ServingContext& context, const CatalogHead& catalog,
                         const LoadPlan& plan, const Snapshot* in_use) {
  if (plan.source == LoadSource::kSavedFiles) return LoadSavedFiles(context, catalog);
  if (plan.source == LoadSource::kExactSet)
    return LoadFromSet({context, catalog, plan}, *in_use->exact, in_use->head);
  BuildingSink sink(context, catalog, plan);
  AB_RETURN_IF_ERROR(context.change_log.Scan(catalog.name, sink, context.stop));
  return sink.Finish();
}

}  // namespace artifact_bloom
