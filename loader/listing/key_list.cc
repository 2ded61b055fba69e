#include "absl/strings/str_split.h"
#include "loader/listing/forms.h"

namespace artifact_bloom {

// Nothing is trimmed, since spaces count in a key.
Status ReadKeyList(LineReader& input, Ledger& ledger) {
  Collector& out = ledger.out();
  return input.ForEachLine([&](std::string_view line) {
    if (line.empty()) return OkStatus();
    const Key key = absl::StrSplit(std::string(line), '\t');
    return out.Take(DigestOfKey(key, out.options().normalization), line);
  });
}

}  // namespace artifact_bloom
