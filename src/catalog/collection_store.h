#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/digest.h"

// The steps of a collector's run. The collector is a client, since only it can list and delete
// blobs. collection.proto gives the order of the steps, and explains each field.
namespace artifact_bloom {

namespace collection {

struct Begin {
  std::string holder;
  Duration ttl{};
  uint64_t batch_size = 0;
  std::optional<uint64_t> other_renewals;
};
struct Renew {};
struct SendListing {
  enum class Kind : uint8_t { kReferenced, kStored, kReferencedAgain };

  Kind kind = Kind::kReferenced;
  uint64_t part = 0;
  std::vector<Digest> digests;
};
// Plans the retirement, or with `cleared_retirement` the deletion.
struct Plan {
  uint64_t referenced_count = 0;
  uint64_t stored_count = 0;
  std::optional<uint64_t> cleared_retirement;
  bool force = false;
  bool dry_run = false;
};
struct RunBatch {
  uint64_t batch = 0;
};
struct FinishBatch {
  uint64_t batch = 0;
  std::vector<Digest> deleted;
};
struct CheckLeases {};
struct End {};

}  // namespace collection

struct CollectionStep {
  std::string catalog;
  RandomId run_id{};
  // The newest revision that the collector has seen. Plan, RunBatch, FinishBatch and CheckLeases
  // fail unless the catalog still has it.
  Revision seen;
  std::variant<collection::Begin, collection::Renew, collection::SendListing, collection::Plan,
               collection::RunBatch, collection::FinishBatch, collection::CheckLeases,
               collection::End>
      action;
};

// A run after one of its steps.
struct RunReport {
  Revision head;
  uint64_t batch_count = 0;
  uint64_t garbage_count = 0;
  uint64_t old_claim_count = 0;
  uint64_t retired = 0;
  uint64_t revived = 0;
  uint64_t deleted = 0;
  uint64_t cleared_retirement = 0;
  uint64_t awaited_leases = 0;
  Duration wait{};
  uint64_t other_renewals = 0;
  std::string warning;
  std::vector<Digest> to_delete;
};

// Keeps the state of every collector's run, so that each step may go to any server. Thread-safe.
class CollectionStore {
 public:
  virtual ~CollectionStore() = default;

  // Blocks, commits durably, and is safe to repeat. Fails with Cause::kLeaseLost if the run is
  // over, and with Cause::kLocked after waiting for a lock for `lock_wait`.
  virtual StatusOr<RunReport> Take(const CollectionStep& step, Duration lock_wait,
                                   const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
