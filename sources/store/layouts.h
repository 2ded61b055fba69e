#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sources/store/digest_template.h"

namespace artifact_bloom {

// How a store names its blobs: its hash function, and the templates of --layout. If there are no
// templates, the built-in layouts of StorePath apply instead.
class Layouts {
 public:
  struct Match : DigestTemplate::Match {
    const DigestTemplate* layout = nullptr;
    // The start of the path that the template left over.
    std::string_view root;
  };

  Status Add(std::string_view text);
  // Call it after Add, and before any match. It fails unless each template fits.
  Status SetAlgorithm(Algorithm algorithm);
  Algorithm algorithm() const { return algorithm_; }

  bool empty() const { return templates_.empty(); }
  std::span<const DigestTemplate> templates() const { return templates_; }

  // For a path that is relative to the store's root.
  std::optional<Match> MatchWhole(std::string_view path) const;
  // For a path in a listing, which may have any folders before that root. The longest match counts.
  std::optional<Match> MatchEnd(std::string_view path) const;

 private:
  Algorithm algorithm_;
  std::vector<DigestTemplate> templates_;
};

// Counts the files of a source that are named like a digest and match no layout, and works out a
// template that would take most of them. Its memory is bounded. Not thread-safe.
class UnmatchedFiles {
 public:
  // Does nothing unless the file's name is like a digest, or like the rest of one whose first
  // digits name its folders.
  void Note(std::string_view path, Algorithm algorithm);

  uint64_t count() const { return count_; }
  // Gives the count, an example and the template, or nothing if the count is zero.
  std::string Describe() const;

 private:
  struct Group {
    uint64_t count = 0;
    std::string example;
    // The template's names. One that differs among the group's files is a *.
    std::vector<std::string> names;
  };

  uint64_t count_ = 0;
  // By their template with a * for each name that has no placeholder.
  std::map<std::string, Group> groups_;
};

}  // namespace artifact_bloom
