#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "src/catalog/revision.h"
#include "src/digest/key.h"

namespace artifact_bloom {

enum class AttachmentState : uint8_t { kFilling, kReady, kDirty };

inline std::string_view NameOf(AttachmentState state) {
  if (state == AttachmentState::kReady) return "ready";
  return state == AttachmentState::kFilling ? "filling" : "dirty";
}

// How a catalog stands to the application's table that it mirrors.
struct Attachment {
  std::string table;
  AttachmentState state = AttachmentState::kFilling;
  // Whether the table has committed writes that no version holds yet.
  bool journal_pending = false;
  uint64_t seal_count = 0;
  uint64_t skipped_rows = 0;
  // Why no reconcile can help until a person acts, or empty.
  std::string blocker;
};

// The newest state of one catalog, from one database snapshot.
struct CatalogHead {
  std::string name;
  KeyNormalization normalization = KeyNormalization::kNone;
  Revision revision;
  uint64_t live_count = 0;
  // Additions over all versions. A difference of two says how much there is to follow.
  uint64_t added_total = 0;
  // Whether the database lets this server seal, reconcile and prune.
  bool can_maintain = false;
  std::optional<Attachment> attachment;
};

}  // namespace artifact_bloom
