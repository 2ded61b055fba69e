#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/snapshot/known_table.h"

namespace artifact_bloom::known {

// Adds a digest to a shard, or removes it.
struct Edit {
  uint64_t hash;
  Digest digest;
  bool is_member;

  // Edits are ordered by this.
  std::pair<uint64_t, const Digest&> key() const { return {hash, digest}; }
};

// One part of a known set: a table, and a short list of edits that overrule it. Rebuilding the
// table for each write would be too slow, so that waits until the edits have become many.
// Immutable.
class Shard {
 public:
  explicit Shard(Table table) : table_(std::move(table)), size_(table_.size()) {}

  // `edits` are in order, with one for each digest at most.
  Shard With(std::span<const Edit> edits, uint64_t seed) const;

  const Table& table() const { return table_; }
  size_t size() const { return size_; }
  size_t bytes() const;

  // Whether the digest is a member, if an edit overrules the table.
  std::optional<bool> Overruled(uint64_t hash, const Digest& digest) const {
    if (edits_.empty() || !marks_[MarkOf(hash)]) return std::nullopt;
    return FindEdit(hash, digest);
  }

  // Appends the members.
  void List(uint64_t seed, std::vector<Entry>& entries) const;

 private:
  size_t MarkOf(uint64_t hash) const { return hash & (marks_.size() - 1); }
  std::optional<bool> FindEdit(uint64_t hash, const Digest& digest) const;

  Table table_;
  size_t size_;
  // Sorted by key. Each adds a digest that the table lacks, or removes one that it has.
  std::vector<Edit> edits_;
  // A one-hash Bloom filter of the edits, which spares most probes the search.
  std::vector<bool> marks_;
};

}  // namespace artifact_bloom::known
