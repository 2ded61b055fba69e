#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "platform/file.h"
#include "src/digest/digest.h"

namespace artifact_bloom {

// Sorts more digests than fit in memory, and removes duplicates, through sorted runs in an unnamed
// temporary file. Not thread-safe.
class DistinctDigests {
 public:
  // Gives each distinct digest once, in ascending order. Add no more while it is in use.
  class Cursor {
   public:
    // Unset at the end.
    StatusOr<std::optional<Digest>> Next();

   private:
    friend class DistinctDigests;
    struct Run {
      // Its next digests, the very next one last.
      std::vector<Digest> loaded;
      // Where its others are in the file, in digests.
      uint64_t next = 0;
      uint64_t end = 0;
    };

    explicit Cursor(const File& file) : file_(file) {}
    // Requires that the run has none loaded, and is not used up.
    Status Load(Run& run) const;
    // Appends digests to `batch` until it has `size`, or there are no more.
    Status Fill(std::vector<Digest>& batch, size_t size);

    const File& file_;
    std::deque<Run> runs_;
    // The runs that are not used up, with the one that has the lowest digest in front.
    std::vector<Run*> heap_;
    std::optional<Digest> previous_;
  };

  // The temporary file is in `folder`, or else in TMPDIR.
  explicit DistinctDigests(size_t run_digests = 1 << 19, std::filesystem::path folder = {})
      : run_digests_(run_digests), folder_(std::move(folder)) {}

  Status Add(const Digest& digest);

  // The digests can be read, or counted, any number of times.
  StatusOr<Cursor> Read();
  Status ForEach(const std::function<Status(std::span<const Digest>)>& visit);

 private:
  const size_t run_digests_;
  const std::filesystem::path folder_;
  std::vector<Digest> buffer_;
  File file_;
  // Run i is from bound i to bound i + 1.
  std::vector<uint64_t> bounds_ = {0};
};

}  // namespace artifact_bloom
