#pragma once

#include <atomic>
#include <cstring>
#include <map>
#include <set>

#include "src/snapshot/archive.h"
#include "src/util/mutex.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// A file in memory, which a test can change while it is open. Thread-safe.
class FakeFile {
 public:
  explicit FakeFile(std::string content) : content_(std::move(content)) {}

  void Change(const std::function<void(std::string&)>& change) {
    const MutexLock lock(mutex_);
    change(content_);
  }
  static StatusOr<std::shared_ptr<const DigestFile>> Open(const std::shared_ptr<FakeFile>& file) {
    return DigestFile::Open(std::make_unique<Bytes>(file));
  }

  // Holds every read, as a hung disk does.
  std::atomic<bool> reads_wait = false;
  std::atomic<uint64_t> reads = 0;
  // The bytes before this offset are in the page cache. Reads of them are neither held nor counted.
  std::atomic<uint64_t> cached_bytes = 0;

 private:
  class Bytes final : public FileBytes {
   public:
    explicit Bytes(std::shared_ptr<FakeFile> file) : file_(std::move(file)) {
      file_->Change([this](const std::string& content) { size_ = content.size(); });
    }
    uint64_t size() const override { return size_; }
    bool IsCached(uint64_t offset, size_t length) const override {
      return offset + length <= file_->cached_bytes;
    }
    void Copy(uint64_t offset, std::span<uint8_t> target) const override {
      if (!IsCached(offset, target.size())) {
        ++file_->reads;
        Eventually([this] { return !file_->reads_wait; });
      }
      std::memset(target.data(), 0, target.size());
      file_->Change([&](const std::string& content) {
        if (offset < content.size())
          content.copy(reinterpret_cast<char*>(target.data()), target.size(), offset);
      });
    }

   private:
    const std::shared_ptr<FakeFile> file_;
    uint64_t size_ = 0;
  };

  Mutex mutex_;
  std::string content_ ABSL_GUARDED_BY(mutex_);
};

inline StatusOr<std::string> EncodeDigests(const DigestFileLabel& label,
                                           std::span<const Digest> sorted,
                                           const RandomId& file_id = NewRandomId()) {
  std::string bytes;
  DigestFileEncoder encoder(label, file_id, [&](std::string_view part) {
    bytes += part;
    return OkStatus();
  });
  AB_RETURN_IF_ERROR(encoder.Add(sorted));
  AB_RETURN_IF_ERROR(encoder.Finish());
  return bytes;
}

// A snapshot folder in memory. Thread-safe.
class FakeArchive final : public SnapshotArchive {
 public:
  // Null if there is none.
  std::shared_ptr<FakeFile> digest_file(const std::string& catalog = "default") {
    const MutexLock lock(mutex_);
    return files_[catalog];
  }
  void SetDigestFile(std::shared_ptr<FakeFile> file, const std::string& catalog = "default") {
    const MutexLock lock(mutex_);
    files_[catalog] = std::move(file);
  }

  StatusOr<LabelledFilter> LoadFilter(const std::string& catalog, uint64_t /*most*/) override {
    const MutexLock lock(mutex_);
    if (!filters_.contains(catalog)) return NotFound("none");
    return filters_[catalog];
  }
  StatusOr<std::shared_ptr<const DigestFile>> OpenDigests(const std::string& catalog) override {
    const auto file = digest_file(catalog);
    return file == nullptr ? NotFound("none") : FakeFile::Open(file);
  }
  Status SaveFilter(const std::string& catalog, const LabelledFilter& content) override {
    const MutexLock lock(mutex_);
    filters_[catalog] = content;
    return OkStatus();
  }
  StatusOr<std::unique_ptr<DigestFileDraft>> BeginDigests(const std::string& catalog,
                                                          const DigestFileLabel& label,
                                                          bool is_sorted) override {
    return std::make_unique<Draft>(*this, catalog, label, is_sorted);
  }
  void Forget(const std::string& catalog) override {
    const MutexLock lock(mutex_);
    filters_.erase(catalog);
    files_.erase(catalog);
  }

  // No digest file can be written meanwhile.
  std::atomic<bool> is_full = false;

 private:
  class Draft final : public DigestFileDraft {
   public:
    Draft(FakeArchive& archive, std::string catalog, const DigestFileLabel& label, bool is_sorted)
        : archive_(archive), catalog_(std::move(catalog)), label_(label), is_sorted_(is_sorted) {}

    Status Add(std::span<const Digest> digests) override {
      digests_.insert(digests_.end(), digests.begin(), digests.end());
      return archive_.is_full ? FailedPrecondition("the disk is full") : OkStatus();
    }
    StatusOr<std::shared_ptr<const DigestFile>> Finish(const std::stop_token& /*stop*/) override {
      if (!is_sorted_) SortUnique(digests_);
      AB_ASSIGN_OR_RETURN(std::string bytes, EncodeDigests(label_, digests_));
      const auto file = std::make_shared<FakeFile>(std::move(bytes));
      archive_.SetDigestFile(file, catalog_);
      return FakeFile::Open(file);
    }

   private:
    FakeArchive& archive_;
    const std::string catalog_;
    const DigestFileLabel label_;
    const bool is_sorted_;
    std::vector<Digest> digests_;
  };

  Mutex mutex_;
  std::map<std::string, LabelledFilter> filters_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<FakeFile>> files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
