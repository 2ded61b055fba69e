#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "platform/file.h"
#include "src/digest/digest.h"

namespace artifact_bloom {

// Sorts more digests than fit in memory, and removes repeats, through sorted runs in an unnamed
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
    static bool ComesLater(const Run& a, const Run& b) { return a.loaded.back() > b.loaded.back(); }
    // Puts a run into the heap, unless it is used up.
    Status Push(Run run);

    const File& file_;
    std::vector<Run> heap_;
    std::optional<Digest> previous_;
  };

  explicit DistinctDigests(size_t run_digests = 1 << 19) : run_digests_(run_digests) {}

  Status Add(const Digest& digest);

  // These two may be called again.
  StatusOr<Cursor> Read();
  Status ForEach(const std::function<Status(std::span<const Digest>)>& visit);

 private:
  const size_t run_digests_;
  std::vector<Digest> buffer_;
  File file_;
  // Run i is from bound i to bound i + 1.
  std::vector<uint64_t> bounds_ = {0};
};

}  // namespace artifact_bloom
