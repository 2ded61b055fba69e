#include "platform/distinct_digests.h"

#include <unistd.h>

#include <algorithm>

namespace artifact_bloom {

Status DistinctDigests::Add(const Digest& digest) {
  buffer_.push_back(digest);
  if (buffer_.size() < run_digests_) return OkStatus();
  if (!file_.is_open()) {
    AB_ASSIGN_OR_RETURN(file_, File::Temporary());
  }
  SortUnique(buffer_);
  AB_RETURN_IF_ERROR(WithContext(file_.Write(AsPacked(buffer_)), "temporary file"));
  bounds_.push_back(bounds_.back() + buffer_.size());
  buffer_.clear();
  return OkStatus();
}

StatusOr<DistinctDigests::Cursor> DistinctDigests::Read() {
  Cursor cursor(file_);
  SortUnique(buffer_);
  AB_RETURN_IF_ERROR(cursor.Push({.loaded = {buffer_.rbegin(), buffer_.rend()}}));
  for (size_t i = 1; i < bounds_.size(); ++i)
    AB_RETURN_IF_ERROR(cursor.Push({.next = bounds_[i - 1], .end = bounds_[i]}));
  return cursor;
}

Status DistinctDigests::ForEach(const std::function<Status(std::span<const Digest>)>& visit) {
  constexpr size_t kBatchDigests = 16'384;
  AB_ASSIGN_OR_RETURN(Cursor cursor, Read());
  std::vector<Digest> batch;
  while (true) {
    AB_ASSIGN_OR_RETURN(const std::optional<Digest> next, cursor.Next());
    if (!next) return visit(batch);
    batch.push_back(*next);
    if (batch.size() == kBatchDigests) AB_RETURN_IF_ERROR(visit(std::exchange(batch, {})));
  }
}

StatusOr<std::optional<Digest>> DistinctDigests::Cursor::Next() {
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, ComesLater);
    Run run = std::move(heap_.back());
    heap_.pop_back();
    const Digest digest = run.loaded.back();
    run.loaded.pop_back();
    AB_RETURN_IF_ERROR(Push(std::move(run)));
    if (std::exchange(previous_, digest) != digest) return previous_;
  }
  return std::optional<Digest>();
}

Status DistinctDigests::Cursor::Push(Run run) {
  constexpr uint64_t kLoadedDigests = 1024;
  if (run.loaded.empty()) {
    if (run.next == run.end) return OkStatus();
    run.loaded.resize(std::min(kLoadedDigests, run.end - run.next));
    lseek(file_.descriptor(), static_cast<off_t>(run.next * Digest::kSize), SEEK_SET);
    AB_RETURN_IF_ERROR(file_.ReadExactly(
        {reinterpret_cast<uint8_t*>(run.loaded.data()), run.loaded.size() * Digest::kSize}));
    run.next += run.loaded.size();
    std::ranges::reverse(run.loaded);
  }
  heap_.push_back(std::move(run));
  std::ranges::push_heap(heap_, ComesLater);
  return OkStatus();
}

}  // namespace artifact_bloom
