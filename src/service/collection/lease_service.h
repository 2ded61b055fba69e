#pragma once

#include <functional>
#include <variant>

#include "src/catalog/lease_store.h"
#include "src/service/read/existence_service.h"
#include "src/util/executor.h"
#include "src/util/threads.h"

namespace artifact_bloom {

struct OpenLeaseCommand {
  std::string catalog;
  // Unset: a new random one.
  std::optional<RandomId> id;
  std::string holder;
  Duration ttl{};
};

struct OpenedLease {
  RandomId id{};
  // Whatever is present at this version or a later one stays stored until the lease ends.
  Revision revision;
  LeaseGrant grant;
};

// Opens, renews and ends leases, for any front end. Checks under a lease go to ExistenceService,
// and adds to WriteService. Thread-safe.
//
// No call blocks. Each calls `done` once, on any thread. Revoke and List need the role write, and
// the others the role upload. An empty name is the default catalog.
class LeaseService {
 public:
  template <typename Result>
  using Callback = std::function<void(const StatusOr<Result>&)>;

  // `store` may be null if no call is made.
  LeaseService(const ServiceOptions& options, LeaseStore* store, Registry& registry,
               ExistenceService& existence, Threads& threads, const Clock& clock)
      : options_(options),
        store_(store),
        registry_(registry),
        existence_(existence),
        clock_(clock),
        renewals_(threads.short_writes, /*most_at_once=*/3),
        slow_work_(threads.long_writes) {}

  void Open(const Caller& caller, const OpenLeaseCommand& command, const CallLimits& limits,
            const Callback<OpenedLease>& done);
  void Renew(const Caller& caller, const LeaseName& lease, const CallLimits& limits,
             const Callback<LeaseGrant>& done);
  void Reserve(const Caller& caller, const LeaseName& lease, Subjects digests,
               const CallLimits& limits, const Callback<Reservation>& done);
  // As LeaseStore::Close.
  void Close(const Caller& caller, const LeaseName& lease, const std::optional<Revision>& seen,
             const CallLimits& limits, const Callback<std::monostate>& done);

  // Without an id, revokes every lease and the collector's run.
  void Revoke(const Caller& caller, const std::string& catalog, const std::optional<RandomId>& id,
              const CallLimits& limits, const Callback<Revocation>& done);
  void List(const Caller& caller, const std::string& catalog, const CallLimits& limits,
            const Callback<OpenLeases>& done);

 private:
  enum class Job : uint8_t { kOpen, kRenewOrClose, kReserve, kRevoke, kList };

  // Runs `work` with the catalog's name on another thread, if the caller has the role. Each job of
  // each catalog has a queue of its own, so that a flood of calls delays only its like.
  template <typename Result, typename Work>
  void Post(const Caller& caller, Job job, const std::string& catalog, const CallLimits& limits,
            const Callback<Result>& done, const Work& work);

  const ServiceOptions options_;
  LeaseStore* const store_;
  Registry& registry_;
  ExistenceService& existence_;
  const Clock& clock_;
  KeyedQueue renewals_;
  KeyedQueue slow_work_;
};

}  // namespace artifact_bloom
