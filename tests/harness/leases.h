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

// SQL that moves every retirement, deletion and run of a collector back by an interval.
std::string SqlToLetPass(std::string_view time);

struct TestLease {
  static StatusOr<TestLease> TryToOpen(const Api& api, double ttl_seconds = 600);
  // Throws on an error.
  static TestLease Open(const Api& api, double ttl_seconds = 600) {
    return TryToOpen(api, ttl_seconds).value();
  }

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

// A collector's run. Unless its settings are changed, it has force, no grace and no fence.
class TestRun {
 public:
  // Gets each call just before it is made, as a function that makes it again through any server.
  using Observer = std::function<void(std::function<void(const Api&)> send_again)>;

  explicit TestRun(Observer observer = nullptr);

  // UNAVAILABLE while the last run may be alive.
  Status Begin(const Api& api);
  // Begins as if it had watched the last run for an hour.
  Status BeginAfterWatching(const Api& api);
  // Sends the listings, and has them compared. `stored` is ignored without lists_store.
  Status List(const Api& api, std::span<const Digest> referenced,
              std::span<const Digest> stored = {});
  // Says that the present task is done.
  Status Continue(const Api& api, std::span<const Digest> deleted = {});
  Status End(const Api& api, bool deletes_have_ended = true);

  // These throw on an error. Each goes on until the run deletes, waits, begins another pass or is
  // done, and returns the digests that it has claimed. Retire begins the run and makes its first
  // pass. Claim makes the second, which requires that no lease holds it up or that it does not
  // wait.
  std::vector<Digest> Retire(const Api& api, std::span<const Digest> referenced,
                             std::span<const Digest> stored = {});
  std::vector<Digest> Claim(const Api& api, std::span<const Digest> referenced);
  std::vector<Digest> Pass(const Api& api, std::span<const Digest> referenced);
  std::vector<Digest> Finish(const Api& api, std::span<const Digest> deleted);

  const v1::CollectionState& state() const { return state_; }

  v1::BeginCollectionRequest settings;

 private:
  template <typename Request>
  StatusOr<v1::CollectionState> Call(const Api& api,
                                     grpc::Status (CollectionStub::*method)(grpc::ClientContext*,
                                                                            const Request&,
                                                                            v1::CollectionState*),
                                     Request request);
  Status Continue(const Api& api, v1::ContinueCollectionRequest request);
  std::vector<Digest> RunBatches(const Api& api);

  Observer observer_;
  std::string id_ = NewIdBytes();
  v1::CollectionState state_;
  // What Retire was given.
  std::vector<Digest> stored_;
};

// A whole run. Returns the digests whose blobs it would have deleted, and throws on an error.
std::vector<Digest> CollectAllBut(const Api& api, std::span<const Digest> referenced);

}  // namespace artifact_bloom
