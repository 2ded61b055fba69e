#include "sources/collection/lister.h"

#include <algorithm>

#include "platform/content_hash.h"
#include "sources/collection/printed_listing.h"
#include "sources/collection/reference_files.h"
#include "sources/collection/reference_scan.h"
#include "sources/store/store_path.h"
#include "src/util/executor.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

bool IsWithin(std::string_view address, const FileTree& tree) {
  return tree.address().ends_with('/') ? address.starts_with(tree.address())
                                       : address == tree.address();
}

}  // namespace

// One listing of the store and of the references. Its stages are the public methods, in order.
class Lister::Pass {
 public:
  Pass(Lister& lister, ListingSink& sink, const Progress& progress, std::stop_token stop)
      : lister_(lister), progress_(progress), stop_(std::move(stop)), sink_(sink) {}

  Status ListStore() {
    if (store_ != nullptr) {
      const auto skips = [this](const std::string& path) {
        if (lister_.registry_ && path.starts_with(RegistryIndex::kFolder) && path.contains("/_"))
          return RegistryIndex::IsUpload(path);
        const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
        return IsFolderOfCopies(name) || name.starts_with(kRunFolderPrefix);
      };
      AB_RETURN_IF_ERROR(store_->List(skips, std::bind_front(&Pass::TakeFile, this), stop_));
    } else if (!sources_.stored_command.empty()) {
      AB_RETURN_IF_ERROR(ReadPrintedListing("--stored-command", sources_.stored_command, algorithm_,
                                            stop_, std::bind_front(&Pass::TakeStoredLine, this)));
    }
    count_ = 0;
    return index_.Finish(sink_);
  }

  Status ListReferences() {
    if (lister_.registry_) return ListNeededByRegistry(*lister_.registry_);
    if (!sources_.referenced_command.empty()) {
      return ReadPrintedListing("--referenced-command", sources_.referenced_command, algorithm_,
                                stop_, [this](const StatusOr<Digest>& digest) {
                                  return digest.ok() ? TakeReferences({&*digest, 1}, false).status()
                                                     : digest.status();
                                });
    }
    const ReferenceReading reading{.algorithm = algorithm_,
                                   .ignored = sources_.ignored_references,
                                   .concurrency = sources_.concurrency,
                                   .stop = stop_,
                                   .follows_indexes = opens_blobs_,
                                   .take = std::bind_front(&Pass::TakeReferences, this),
                                   .note_file = std::bind_front(&Pass::ProtectIfBlob, this)};
    for (const auto& tree : lister_.references_) {
      AB_ASSIGN_OR_RETURN(const bool has_references, ReadReferenceFiles(*tree, reading));
      // If it is the only one, the server refuses the empty listing.
      if (!has_references && lister_.references_.size() > 1 && !sources_.may_be_empty) {
        return FailedPrecondition(tree->NameOf(""),
                                  " names no digest, as after a failed export, or if it were "
                                  "misspelt or not mounted; if that is right, use --force");
      }
    }
    return OkStatus();
  }

  // An OCI index names manifests, which are blobs too, and only those name the layers.
  Status FollowReferences() {
    constexpr uint64_t kLargestManifest = ImageManifest::kLargest;
    for (uint64_t opened = 0; opens_blobs_;) {
      AB_ASSIGN_OR_RETURN(const std::vector<BlobIndex::Blob> blobs,
                          index_.TakeReferenced(kLargestManifest));
      if (blobs.empty()) break;
      progress_("referenced blobs searched for further references", opened += blobs.size());
      std::vector<Status> outcomes(blobs.size());
      ForEachInParallel(blobs.size(), sources_.concurrency, [&](size_t i) {
        outcomes[i] = ReadIfManifest(blobs[i], kLargestManifest);
      });
      for (size_t i = 0; i < blobs.size(); ++i)
        AB_RETURN_IF_ERROR(WithContext(outcomes[i], store_->NameOf(blobs[i].path)));
    }
    return OkStatus();
  }

 private:
  Status ListNeededByRegistry(RegistryIndex& registry) {
    if (!has_registry_files_ && findings_.strays > 0) {
      return FailedPrecondition(store_->NameOf(""), " has no ", RegistryIndex::kFolder,
                                " in it; --registry takes the registry's rootdirectory");
    }
    return registry.ListNeeded({sources_.deletes_untagged, sources_.concurrency, stop_,
                                [this](uint64_t count) { progress_("manifests read", count); }},
                               [this](const Digest& digest) {
                                 return sink_.Add(ListingSink::Kind::kReferenced, {&digest, 1});
                               });
  }

  Status TakeFile(const TreeFile& file) {
    if (lister_.registry_ && file.path.starts_with(RegistryIndex::kFolder)) {
      has_registry_files_ = true;
      AB_ASSIGN_OR_RETURN(const bool is_link, lister_.registry_->Add(file.path));
      if (is_link) return OkStatus();
    }
    if (IsCollectorsFile(file.path)) {
      // A marker further down makes that folder the store of another catalog.
      const std::string folder = file.path.substr(0, file.path.rfind('/') + 1);
      return folder.empty() ? OkStatus() : index_.Exclude(folder);
    }
    const bool is_reference = std::ranges::any_of(
        lister_.references_, [&](const auto& tree) { return IsWithin(file.address, *tree); });
    const auto match = sources_.layouts.MatchWhole(file.path);
    if (!match || !file.flaw.ok() || (file.size == 0 && !IsEmptyBlob(match->digest))) {
      if (is_reference) return OkStatus();
      ++findings_.strays;
      if (!match) findings_.unmatched.Note(file.path, algorithm_);
      return OkStatus();
    }
    if (file.is_behind_link && !is_reference) ++findings_.behind_links;
    progress_("stored blobs listed", ++count_);
    return index_.Add({match->digest, file.path, file.size, is_reference || file.is_behind_link});
  }

  // A line that is no digest, such as the name of an unfinished upload, can only make a blob
  // absent.
  Status TakeStoredLine(const StatusOr<Digest>& digest) {
    if (!digest.ok()) {
      ++findings_.strays;
      return OkStatus();
    }
    progress_("stored blobs listed", ++count_);
    // The index is needed only to tell whether a file of references names anything.
    return lister_.references_.empty() ? sink_.Add(ListingSink::Kind::kStored, {&*digest, 1})
                                       : index_.Add({*digest});
  }

  StatusOr<bool> TakeReferences(std::span<const Digest> digests, bool asks) {
    const MutexLock lock(mutex_);
    progress_("references read", count_ += digests.size());
    if (opens_blobs_) AB_RETURN_IF_ERROR(index_.NoteReferences(digests));
    AB_ASSIGN_OR_RETURN(const bool is_stored, asks ? index_.HasAny(digests) : false);
    if (asks && !is_stored) return sink_.AddAndRecognise(digests);
    AB_RETURN_IF_ERROR(sink_.Add(ListingSink::Kind::kReferenced, digests));
    return is_stored;
  }

  // A file of references may be a link to one of the store's blobs.
  Status ProtectIfBlob(const std::string& address) {
    if (store_ == nullptr || !IsWithin(address, *store_)) return OkStatus();
    const auto match = sources_.layouts.MatchWhole(address.substr(store_->address().size()));
    const MutexLock lock(mutex_);
    return match ? sink_.Add(ListingSink::Kind::kProtected, {&match->digest, 1}) : OkStatus();
  }

  Status ReadIfManifest(const BlobIndex::Blob& blob, size_t most_bytes) {
    constexpr size_t kTellingBytes = 256;
    AB_ASSIGN_OR_RETURN(ByteStream bytes, store_->Read(blob.path, kTellingBytes, stop_));
    AB_ASSIGN_OR_RETURN(const std::string start, Peek(bytes, 1));
    const std::string_view first = Trim(std::string_view(start).substr(
        start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
    if (!first.empty() && !first.starts_with('{')) return OkStatus();
    AB_ASSIGN_OR_RETURN(const std::string content, Peek(bytes, most_bytes + 1));
    if (!content.contains("schemaVersion")) return OkStatus();
    const StatusOr<Digest> actual = HashContent(
        algorithm_,
        [rest = std::string_view(content)]() mutable { return std::exchange(rest, {}); });
    // BLAKE3 cannot be computed here.
    if (actual.value_or(blob.digest) != blob.digest) {
      return DataLoss(
          "it is a manifest, and does not have the digest of its name, so it may have "
          "lost references; upload it again, or delete it");
    }
    return ScanForReferences(bytes, algorithm_,
                             [this](std::span<const Digest> digests) {
                               return TakeReferences(digests, /*asks=*/false).status();
                             })
        .status();
  }

  Lister& lister_;
  const ListingSources& sources_ = lister_.sources_;
  const Algorithm algorithm_ = sources_.layouts.algorithm();
  FileTree* const store_ = lister_.store_.get();
  const bool opens_blobs_ =
      store_ != nullptr && !sources_.has_opaque_blobs && !sources_.is_registry;
  bool has_registry_files_ = false;
  StoreFindings& findings_ = lister_.findings_;
  const Progress& progress_;
  const std::stop_token stop_;
  // While files are read on several threads, this protects the three members below.
  Mutex mutex_;
  ListingSink& sink_;
  BlobIndex& index_ = *lister_.index_;
  uint64_t count_ = 0;
};

StatusOr<std::unique_ptr<Lister>> Lister::Open(const ListingSources& sources) {
  std::unique_ptr<Lister> lister(new Lister(sources));
  if (!sources.store.empty()) {
    AB_ASSIGN_OR_RETURN(lister->store_, FileTree::Open(sources.store));
    if (!lister->store_->address().ends_with('/'))
      return InvalidArgument(sources.is_registry ? "--registry" : "--store",
                             " is a folder or a bucket, and ", sources.store, " is a file");
  }
  for (const std::string& source : sources.references) {
    AB_ASSIGN_OR_RETURN(std::unique_ptr<FileTree> tree, FileTree::Open(source));
    if (lister->store_ != nullptr && IsWithin(lister->store_->address(), *tree)) {
      return InvalidArgument(
          "the store is within --references ", source,
          ", below which nothing is ever deleted; name only the manifests there");
    }
    lister->references_.push_back(std::move(tree));
  }
  return lister;
}

Status Lister::List(ListingSink& sink, const Progress& progress, const std::stop_token& stop) {
  index_.reset();
  findings_ = {};
  AB_ASSIGN_OR_RETURN(BlobIndex index, BlobIndex::Create());
  index_ = std::make_unique<BlobIndex>(std::move(index));
  if (sources_.is_registry) {
    AB_ASSIGN_OR_RETURN(registry_, RegistryIndex::Create(*store_));
  }
  Pass pass(*this, sink, progress, stop);
  AB_RETURN_IF_ERROR(pass.ListStore());
  AB_RETURN_IF_ERROR(pass.ListReferences());
  return pass.FollowReferences();
}

StatusOr<BlobFiles> Lister::FilesOf(const Digest& digest) {
  BlobFiles files;
  AB_ASSIGN_OR_RETURN(const std::vector<BlobIndex::Blob> copies, index_->CopiesOf(digest));
  for (const BlobIndex::Blob& copy : copies) {
    files.copies.push_back(copy.path);
    files.bytes += copy.size;
  }
  if (registry_) {
    AB_ASSIGN_OR_RETURN(files.links, registry_->LinksOf(digest));
  }
  return files;
}

}  // namespace artifact_bloom
