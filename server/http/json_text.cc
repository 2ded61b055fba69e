#include "server/http/json_text.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {

uint64_t PrepareJsonText(std::string& text) {
  uint64_t values = 0;
  size_t string_start = 0;
  size_t longest_stretch = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    // Every value comes after one of these. They count in a string too, which may hold more JSON.
    if (c == ',' || c == '[' || c == ':') {
      ++values;
    } else if (c == '"') {
      is_in_string = !is_in_string;
      if (is_in_string)
        longest_stretch = std::max(longest_stretch, i - std::exchange(string_start, i));
    } else if (is_in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '\n' || c == '\r' || c == '\t') {
      text[i] = ' ';
    }
  }
  longest_stretch = std::max(longest_stretch, text.size() - string_start);
  constexpr uint64_t kBytesPerValue = 128;
  constexpr uint64_t kCopiesOfText = 3;
  constexpr uint64_t kCopiesInError = 4;
  return (kCopiesOfText * text.size()) + (kCopiesInError * longest_stretch) +
         (values * kBytesPerValue);
}

}  // namespace artifact_bloom
