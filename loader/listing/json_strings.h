#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

// A value that is not an object or an array.
struct JsonScalar {
  // The keys that lead to it, joined by dots. Arrays add nothing.
  std::string_view path;
  std::string_view key;
  std::string_view text;
  bool is_null = false;
  uint64_t line = 0;
};

// Streams one or more JSON values, in bounded memory. `next_piece` ends with an empty piece. Bytes
// outside ASCII read as '?', so that Latin-1 in a name does no harm. DATA_LOSS is for bad syntax.
Status VisitJson(const std::function<StatusOr<std::string_view>()>& next_piece,
                 const std::function<Status(const JsonScalar&)>& visit);

}  // namespace artifact_bloom
