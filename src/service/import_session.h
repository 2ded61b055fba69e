#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/service/request_budget.h"
#include "src/service/write_queue.h"

namespace artifact_bloom {

struct ImportHeader {
  std::string catalog;
  ImportMode mode = ImportMode::kAdd;
  // These three are for kReplace. Without a base, it is the head when the header arrives.
  std::optional<ListingBase> base;
  bool dry_run = false;
  bool force = false;
};

// What all imports share.
struct ImportContext {
  const ServiceOptions& options;
  const Clock& clock;
  CatalogWriter& writer;
  WriteQueue& updates;
  RequestBudget& budget;
  Executor& staging;
  // By catalog.
  Turns& commits;
};

// One write of any size, in bounded memory. Nothing reaches the catalog before Commit, and between
// calls it holds no thread and no connection. No call blocks; make the next one only after the
// callback of the one before, which may run on any thread.
class ImportSession : public std::enable_shared_from_this<ImportSession> {
 public:
  // Gets how long to pause before the next call, for the token's rate limit.
  using StageCallback = std::function<void(const StatusOr<Duration>&)>;

  ImportSession(const ImportContext& context, Caller caller, std::shared_ptr<Coordinator> catalog,
                ImportPlan plan, CallLimits limits);

  void Stage(StatusOr<Subjects> digests, StageCallback done);
  // `digest_count` is how many the caller has sent. Unset: it stopped without saying.
  void Commit(std::optional<uint64_t> digest_count, WriteCallback done);
  // Frees what was staged. Call it last, unless Commit was called.
  void Abandon(std::function<void()> done);

 private:
  Status Buffer(StatusOr<Subjects> digests);
  Status Flush();
  StatusOr<WriteResult> CommitStaged(TimePoint queued_at);
  Status StillPermitted() const { return caller_.PermitStill(plan_.catalog, Role::kWrite); }

  const ImportContext& context_;
  const Caller caller_;
  const std::shared_ptr<Coordinator> catalog_;
  const ImportPlan plan_;
  const CallLimits limits_;

  std::string buffer_;
  RequestBudget::Reservation buffer_memory_;
  uint64_t received_ = 0;
  bool has_staged_ = false;
};

// Counts a write in the catalog's metrics, from now until the result of this is called.
WriteCallback Counted(std::shared_ptr<Coordinator> catalog, const Clock& clock, WriteCallback done);

}  // namespace artifact_bloom
