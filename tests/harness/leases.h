#pragma once

#include "artifact_bloom/v1/collection.grpc.pb.h"
#include "artifact_bloom/v1/lease.grpc.pb.h"
#include "tests/harness/server.h"

// Leases and collections one call at a time, so that a test can put anything in between.
namespace artifact_bloom {

using LeaseStub = v1::LeaseService::Stub;
using CollectionStub = v1::CollectionService::Stub;

std::string NewIdBytes();
v1::DigestList Packed(std::span<const Digest> digests);
std::vector<Digest> Unpacked(const v1::DigestList& list);

struct TestLease {
  // Throws on an error.
  static TestLease Open(const Api& api, double ttl_seconds = 600);

  v1::Consistency consistency() const;
  StatusOr<Answers> Ask(const Api& api, std::span<const Digest> digests);
  v1::AddUnderLeaseRequest AddRequest(std::span<const Digest> digests) const;
  // These two take the reply's stamp.
  StatusOr<v1::AddUnderLeaseResponse> Add(const Api& api, const v1::AddUnderLeaseRequest& request);
  StatusOr<v1::AddUnderLeaseResponse> Add(const Api& api, std::span<const Digest> digests) {
    return Add(api, AddRequest(digests));
  }
  Status Renew(const Api& api) const;
  Status Close(const Api& api) const;
  Status Revoke(const Api& api) const;

  std::string id;
  Revision seen;
  uint64_t stamp = 0;
};

// A collector's run, with force.
class TestRun {
 public:
  // Gets each call just before it is made, as a function that makes it again through any server.
  using Observer = std::function<void(std::function<void(const Api&)> send_again)>;

  explicit TestRun(Observer observer = nullptr) : observer_(std::move(observer)) {}

  // UNAVAILABLE while another run is exclusive.
  Status Begin(const Api& api, double ttl_seconds = 600);
  Status PlanRetirement(const Api& api, std::span<const Digest> referenced,
                        std::span<const Digest> stored = {});
  bool has_batches() const { return next_batch_ < state_.batch_count(); }
  // Returns the digests that it has claimed.
  StatusOr<std::vector<Digest>> RunBatch(const Api& api);
  Status FinishBatch(const Api& api, std::span<const Digest> deleted);
  // Returns how many are awaited.
  StatusOr<uint64_t> CheckLeases(const Api& api);
  Status PlanDeletion(const Api& api, std::span<const Digest> referenced);
  Status End(const Api& api);

  // Whole phases, which throw on an error. Retire begins the run, and Claim does not wait for
  // leases. Both return the digests that they have claimed and not finished.
  std::vector<Digest> Retire(const Api& api, std::span<const Digest> referenced,
                             std::span<const Digest> stored = {});
  std::vector<Digest> Claim(const Api& api, std::span<const Digest> referenced);

  const v1::CollectionState& state() const { return state_; }

 private:
  template <typename Request>
  Status Take(const Api& api,
              grpc::Status (CollectionStub::*method)(grpc::ClientContext*, const Request&,
                                                     v1::CollectionState*),
              Request request = {});
  Status SendListing(const Api& api, v1::Listing listing, std::span<const Digest> digests);
  std::vector<Digest> RunBatches(const Api& api);

  Observer observer_;
  std::string id_ = NewIdBytes();
  v1::CollectionState state_;
  uint64_t next_batch_ = 0;
};

// A whole run. Returns the digests whose blobs it would have deleted, and throws on an error.
std::vector<Digest> CollectAllBut(const Api& api, std::span<const Digest> referenced);

}  // namespace artifact_bloom
