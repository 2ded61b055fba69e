#pragma once

#include <thread>

#include "artifact_bloom/v1/lease.grpc.pb.h"
#include "cli/support/client.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {

// The calls of one lease, from OpenLease to CloseLease. It renews itself on a thread of its own.
// Use it from one thread. A call fails with ABORTED once the lease is lost.
class HeldLease {
 public:
  // What an add has left out.
  struct LeftOut {
    std::vector<Digest> put_again;
    std::vector<Digest> claimed;
  };

  HeldLease(Client& client, std::string catalog, Algorithm algorithm)
      : client_(client), catalog_(std::move(catalog)), algorithm_(algorithm) {}
  // Ends a lease that is still open, so that no collector waits for it to expire.
  ~HeldLease();

  Status Open(Duration ttl, const std::string& holder);
  // Those of the digests that are absent.
  StatusOr<std::vector<Digest>> Missing(std::span<const Digest> digests);
  // `put_again` has those that an earlier add gave under that name, and that were put since.
  StatusOr<LeftOut> Add(std::span<const Digest> digests, std::span<const Digest> put_again);
  // Succeeds only if the upload is safe.
  Status Close();

  // The newest version that a reply has named.
  const Revision& seen() const { return seen_; }

 private:
  using Stub = v1::LeaseService::Stub;

  template <typename Request>
  Request NewRequest() const;
  Status NoteSeen(uint64_t version, const std::string& commit_id);

  Client& client_;
  const std::string catalog_;
  const Algorithm algorithm_;
  const RandomId id_ = NewRandomId();
  const std::unique_ptr<Stub> stub_ = v1::LeaseService::NewStub(client_.channel());
  std::string catalog_identity_;
  Revision seen_;
  // It runs for as long as the lease is open.
  std::jthread renewer_;
};

}  // namespace artifact_bloom
