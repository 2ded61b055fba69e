#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/catalog/head.h"

namespace artifact_bloom {

enum class AttachmentState : uint8_t { kFilling, kReady, kDirty };

inline std::string_view NameOf(AttachmentState state) {
  if (state == AttachmentState::kReady) return "ready";
  return state == AttachmentState::kFilling ? "filling" : "dirty";
}

// The state of a catalog that is attached to one of the store's tables. Triggers on that table
// write each change to a journal, and a flush turns the journal into a version.
struct Attachment {
  std::string table;
  std::string digest_sql;
  std::string where_sql;
  AttachmentState state = AttachmentState::kFilling;
  // Whether the journal has committed rows that no flush has taken yet.
  bool journal_pending = false;
  uint64_t flush_count = 0;
  uint64_t skipped_rows = 0;
  // Why it is not ready, or empty.
  std::string dirty_reason;
  // What a person must do before a reconcile can make it ready, or empty.
  std::string blocker;
  // Whether this server's database role may flush, reconcile and audit.
  bool can_maintain = false;
};

// A catalog's head and its attachment, as one transaction saw them.
struct CatalogState {
  CatalogHead head;
  std::optional<Attachment> attachment;
};

// Reads the heads of catalogs from the primary. Thread-safe; every call blocks.
class HeadStore {
 public:
  virtual ~HeadStore() = default;

  // Those of `names` that exist, or all catalogs.
  virtual StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) = 0;
  // The same for one catalog that a `latest` read waits for, if that is all that has asked. It is
  // quicker when nothing has changed, but may then miss for a poll's interval that the catalog has
  // had its first lease, or that the schema is newer.
  virtual StatusOr<std::vector<CatalogState>> ReadStateForReaders(const std::string& name) {
    return ReadStates(std::vector{name});
  }
  virtual StatusOr<HeadSummary> ReadSummary() = 0;
};

}  // namespace artifact_bloom
