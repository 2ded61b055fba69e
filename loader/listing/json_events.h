#pragma once

#include <functional>
#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

struct JsonEvent {
  enum class Kind : uint8_t { kScalar, kNull, kKey, kOpenObject, kCloseObject };

  Kind kind;
  // The keys that lead to it, joined by dots, and the last of them. Arrays add nothing.
  std::string_view path;
  std::string_view key;
  std::string_view text;
  // Whether it is in an array, or at the top.
  bool is_element = false;
  uint64_t line = 0;
};

// Streams one or more JSON values, in bounded memory. `next_piece` ends with an empty piece. Bytes
// outside ASCII read as '?', so that Latin-1 in a name does no harm. DATA_LOSS is for bad syntax.
Status VisitJson(const std::function<StatusOr<std::string_view>()>& next_piece,
                 const std::function<Status(const JsonEvent&)>& visit);

}  // namespace artifact_bloom
