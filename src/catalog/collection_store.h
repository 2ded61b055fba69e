#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/subjects.h"

// The calls of a collector's run. The collector is a client, since only it can list and delete
// blobs, and the database tells it what to do next. collection.proto explains each field. Fences,
// listings and tasks have the names of its enums, in lower case and without their prefixes.
namespace artifact_bloom {

namespace collection {

struct Begin {
  std::string holder;
  std::string fence;
  bool lists_store = false;
  bool is_dry_run = false;
  bool force = false;
  bool may_adopt = false;
  bool takes_over = false;
  uint64_t most_percent = 0;
  uint64_t batch_size = 0;
  Duration ttl{};
  Duration grace{};
  std::optional<Duration> longest_wait;
  Duration longest_life{};
  std::optional<uint64_t> other_renewals;
  Duration watched{};
};
struct Renew {};
struct SendListing {
  uint64_t step = 0;
  std::string listing;
  uint64_t part = 0;
  bool counts_known = false;
};
struct Continue {
  uint64_t step = 0;
  // The newest revision that the collector has seen. The call fails unless the catalog still has
  // it.
  Revision seen;
  uint64_t listed_count = 0;
  std::optional<std::string> marker;
  bool stops = false;
};
struct End {
  bool deletes_have_ended = false;
};

}  // namespace collection

struct CollectionCall {
  std::string catalog;
  RandomId run_id{};
  std::variant<collection::Begin, collection::Renew, collection::SendListing, collection::Continue,
               collection::End>
      action;
  // Those that SendListing lists, or that Continue says are deleted.
  Subjects digests;
};

// A run after one of its calls.
struct RunReport {
  Revision head;
  uint64_t step = 0;
  std::string task;
  std::vector<Digest> digests;
  std::string marker;
  Duration wait{};
  uint64_t other_renewals = 0;
  bool has_unknown_predecessor = false;
  uint64_t known_count = 0;
  // Why a guard has ended the run, or empty. What it did before that is committed.
  std::string refusal;
  std::string warning;

  uint64_t batch = 0;
  uint64_t batch_count = 0;
  uint64_t retired = 0;
  uint64_t revived = 0;
  uint64_t deleted = 0;
  uint64_t missing = 0;
  uint64_t lost = 0;
  uint64_t failed = 0;
  uint64_t old_claims = 0;
  uint64_t held_claims = 0;
  uint64_t uncatalogued = 0;
  uint64_t unknown_references = 0;
  uint64_t awaited_leases = 0;
  uint64_t waiting = 0;
  // The catalog's. CollectionService sets it.
  Algorithm algorithm;
};

// Keeps the state of every collector's run, so that each call may go to any server. Thread-safe.
class CollectionStore {
 public:
  virtual ~CollectionStore() = default;

  // Blocks, commits durably, and is safe to repeat. Fails with Cause::kLeaseLost if the run is
  // over, and with Cause::kLocked after waiting for a lock for `lock_wait`.
  virtual StatusOr<RunReport> Take(const CollectionCall& call, Duration lock_wait,
                                   const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
