#include "sources/listing/object_versions.h"

#include <charconv>

namespace artifact_bloom {

StatusOr<bool> ObjectVersions::IsOfDeletedObject(const Record& record) {
  std::string_view path;
  uint64_t number = 0;
  bool is_marker = false;
  for (const auto& [role, text, label, line] : record.cells) {
    if (role == CellRole::kStorePath) path = text;
    if (label == kVersionNumber) std::from_chars(text.begin(), text.end(), number);
    if (label == kDeleteMarker.label && text == kDeleteMarker.text) is_marker = true;
  }
  if (number == 0) return false;
  const bool is_earlier_version = path == path_ && number + 1 == number_;
  if (!is_earlier_version) {
    AB_RETURN_IF_ERROR(Finish());
    is_deleted_ = is_marker;
    path_ = path;
  }
  number_ = number;
  return is_deleted_;
}

Status ObjectVersions::Finish() const {
  if (!is_deleted_ || number_ <= 1) return OkStatus();
  return InvalidArgument("the versions of the deleted object ", Quoted(path_),
                         " are not in the order that mc gives them; list without --versions");
}

}  // namespace artifact_bloom
