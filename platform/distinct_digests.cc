#include "platform/distinct_digests.h"

#include <unistd.h>

#include <algorithm>

namespace artifact_bloom {

namespace {

constexpr auto kComesLater = [](const auto* run, const auto* other) {
  return run->loaded.back() > other->loaded.back();
};

}  // namespace

Status DistinctDigests::Add(const Digest& digest) {
  buffer_.push_back(digest);
  if (buffer_.size() < run_digests_) return OkStatus();
  if (!file_.is_open()) {
    AB_ASSIGN_OR_RETURN(file_, File::Temporary(folder_));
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
  if (!buffer_.empty()) cursor.runs_.push_back({.loaded = {buffer_.rbegin(), buffer_.rend()}});
  for (size_t i = 1; i < bounds_.size(); ++i) {
    cursor.runs_.push_back({.next = bounds_[i - 1], .end = bounds_[i]});
    AB_RETURN_IF_ERROR(cursor.Load(cursor.runs_.back()));
  }
  for (Cursor::Run& run : cursor.runs_) cursor.heap_.push_back(&run);
  std::ranges::make_heap(cursor.heap_, kComesLater);
  return cursor;
}

Status DistinctDigests::ForEach(const std::function<Status(std::span<const Digest>)>& visit) {
  constexpr size_t kBatchDigests = 16'384;
  AB_ASSIGN_OR_RETURN(Cursor cursor, Read());
  std::vector<Digest> batch;
  do {
    batch.clear();
    AB_RETURN_IF_ERROR(cursor.Fill(batch, kBatchDigests));
    AB_RETURN_IF_ERROR(visit(batch));
  } while (batch.size() == kBatchDigests);
  return OkStatus();
}

StatusOr<std::optional<Digest>> DistinctDigests::Cursor::Next() {
  std::vector<Digest> next;
  AB_RETURN_IF_ERROR(Fill(next, 1));
  return next.empty() ? std::nullopt : std::optional(next.front());
}

Status DistinctDigests::Cursor::Fill(std::vector<Digest>& batch, size_t size) {
  while (batch.size() < size && !heap_.empty()) {
    std::ranges::pop_heap(heap_, kComesLater);
    Run& run = *heap_.back();
    if (previous_ != run.loaded.back()) batch.push_back(previous_.emplace(run.loaded.back()));
    run.loaded.pop_back();
    if (run.loaded.empty() && run.next < run.end) AB_RETURN_IF_ERROR(Load(run));
    if (run.loaded.empty()) {
      heap_.pop_back();
    } else {
      std::ranges::push_heap(heap_, kComesLater);
    }
  }
  return OkStatus();
}

Status DistinctDigests::Cursor::Load(Run& run) const {
  constexpr uint64_t kLoadedDigests = 1024;
  run.loaded.resize(std::min(kLoadedDigests, run.end - run.next));
  lseek(file_.descriptor(), static_cast<off_t>(run.next * Digest::kSize), SEEK_SET);
  AB_RETURN_IF_ERROR(file_.ReadExactly(
      {reinterpret_cast<uint8_t*>(run.loaded.data()), run.loaded.size() * Digest::kSize}));
  run.next += run.loaded.size();
  std::ranges::reverse(run.loaded);
  return OkStatus();
}

}  // namespace artifact_bloom
