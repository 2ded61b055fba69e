#pragma once

#include <vector>

#include "src/exact/exact_set.h"
#include "tests/support/fake_archive.h"
#include "tests/support/matchers.h"

// Helpers for the tests of exact sets and digest files.
namespace artifact_bloom {

inline std::vector<Digest> Sorted(std::vector<Digest> digests) {
  SortUnique(digests);
  return digests;
}

inline std::shared_ptr<FakeFile> FileWith(std::span<const Digest> sorted) {
  return std::make_shared<FakeFile>(EncodeDigests({.digest_count = sorted.size()}, sorted).value());
}

template <typename Set>
StatusOr<std::vector<Digest>> FoundIn(const Set& set, std::span<const Digest> asked) {
  std::vector<uint32_t> indices(asked.size());
  for (uint32_t i = 0; i < indices.size(); ++i) indices[i] = i;
  std::vector<uint8_t> found(asked.size(), 2);
  AB_RETURN_IF_ERROR(set.Find(asked, indices, found));
  std::vector<Digest> members;
  for (size_t i = 0; i < asked.size(); ++i) {
    if (found[i] > 1) return Internal("digest ", i, " got no answer");
    if (found[i] == 1) members.push_back(asked[i]);
  }
  return members;
}

template <typename Set>
std::vector<Digest> ListOf(const Set& set) {
  std::vector<Digest> all;
  EXPECT_TRUE(IsOk(set.ForEach([&](std::span<const Digest> batch) {
    EXPECT_FALSE(batch.empty());
    all.insert(all.end(), batch.begin(), batch.end());
    return OkStatus();
  })));
  return all;
}

}  // namespace artifact_bloom
