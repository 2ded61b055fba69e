#pragma once

#include <string>

#include "src/service/read/query.h"

namespace artifact_bloom {

// What the key of a Redis command stands for: a catalog, and then options, each after a colon.
struct RedisKey {
  static StatusOr<RedisKey> Parse(std::string_view text);

  std::string catalog;
  // Whether the items are text keys of one part. Otherwise they are digests.
  bool has_text_keys = false;
  // Whether any item of a digest's size is raw bytes, even if they could be text.
  bool has_raw_digests = false;
  // Writes ignore it, so that one key serves for both reads and writes.
  Consistency consistency{Consistency::Mode::kLatest};
};

}  // namespace artifact_bloom
