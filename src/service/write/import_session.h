#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/service/request_budget.h"
#include "src/service/write/write_queue.h"

namespace artifact_bloom {

struct ImportHeader {
  std::string catalog;
  ImportMode mode = ImportMode::kAdd;
  // The base, and the options that only a replace has. If the base is unset, it is the head when
  // the header arrives.
  std::optional<ReplaceBase> base;
  bool dry_run = false;
  bool force = false;
  // See ImportPlan.
  bool in_parts = false;
  std::optional<RandomId> write_id;
  // If set, a catalog with another identity gives FAILED_PRECONDITION.
  std::optional<RandomId> catalog_identity;
};

// What all imports share.
struct ImportContext {
  const ServiceOptions& options;
  const Clock& clock;
  CatalogWriter& writer;
  WriteQueue& updates;
  RequestBudget& budget;
  // Both are by catalog.
  KeyedQueue& staging;
  KeyedQueue& commits;
};

// One write of any size, which arrives in many messages. Its digests are staged in the database, so
// it takes bounded memory, and nothing reaches the catalog before Commit. Between calls it holds no
// thread and no connection.
//
// No call blocks. Make the next one only after the callback of the one before, which may run on any
// thread.
class ImportSession : public std::enable_shared_from_this<ImportSession> {
 public:
  // Gets how long to pause before the next call, for the token's rate limit.
  using StageCallback = std::function<void(const StatusOr<Duration>&)>;

  ImportSession(const ImportContext& context, Caller caller, std::shared_ptr<Coordinator> catalog,
                ImportPlan plan, const std::optional<RandomId>& write_id, CallLimits limits);

  void Stage(StatusOr<Subjects> digests, StageCallback done);
  // `digest_count` is how many the caller has sent. Unset: it stopped without saying.
  void Commit(std::optional<uint64_t> digest_count, WriteCallback done);
  // Frees what was staged. Call it last, unless Commit was called.
  void Abandon(std::function<void()> done);

 private:
  Status Buffer(StatusOr<Subjects> digests);
  Status Flush();
  std::string Origin() const;
  StatusOr<WriteResult> CommitStaged(TimePoint queued_at, const std::optional<WriteId>& id);
  Status StillPermitted() const { return caller_.PermitStill(plan_.catalog, Role::kWrite); }

  const ImportContext& context_;
  const Caller caller_;
  const std::shared_ptr<Coordinator> catalog_;
  const ImportPlan plan_;
  const std::optional<RandomId> write_id_;
  const CallLimits limits_;

  // A hash of the mode and of all digests so far, for the write id. It does not depend on how the
  // digests were cut into messages.
  Sha256 content_;
  std::string buffer_;
  RequestBudget::Reservation buffer_memory_;
  uint64_t received_ = 0;
  bool has_staged_ = false;
};

// Counts a write in the catalog's metrics, from now until the result of this is called.
WriteCallback Counted(std::shared_ptr<Coordinator> catalog, const Clock& clock, WriteCallback done);

}  // namespace artifact_bloom
