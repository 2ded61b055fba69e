#pragma once

#include <thread>

#include "artifact_bloom/v1/collection.grpc.pb.h"
#include "cli/support/client.h"
#include "cli/support/progress.h"
#include "platform/shell_command.h"
#include "src/util/mutex.h"
#include "src/util/random.h"

namespace artifact_bloom {

// One run of a collector, from BeginCollection to EndCollection. It renews itself on a thread of
// its own, and lets no delete go on beyond its deadline. Use it from one thread.
class CollectorRun {
 public:
  using Stub = v1::CollectionService::Stub;
  template <typename Request>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, v1::CollectionState*);

  CollectorRun(Client& client, std::string catalog, Duration ttl)
      : client_(client), catalog_(std::move(catalog)), ttl_(ttl) {}
  // Ends the run. What it has retired or claimed stays so, for the next run.
  ~CollectorRun();

  // Waits out a collector that has died, and fails if one is alive.
  Status Begin(uint64_t batch_size, Progress& progress);

  // Takes one step, after filling in the run's name and the version that it saw last.
  template <typename Request>
  Status Take(Method<Request> method, Request request = {}) {
    if constexpr (requires { request.seen_version(); }) {
      request.set_seen_version(state_.catalog_version());
      request.set_seen_commit_id(state_.commit_id());
    }
    AB_ASSIGN_OR_RETURN(v1::CollectionState next, Send(method, std::move(request)));
    // Only a step that has confirmed the version before may replace it.
    if (!std::is_same_v<Request, v1::SendListingRequest>) state_ = std::move(next);
    return OkStatus();
  }
  // The reply to the last step.
  const v1::CollectionState& state() const { return state_; }

  // Runs a command that deletes blobs, with `input` as its standard input. Fails with
  // Cause::kLeaseLost if the run is over, and otherwise as the command does.
  Status RunDeletes(const std::string& command, const File& input);

 private:
  template <typename Request>
  StatusOr<v1::CollectionState> Send(Method<Request> method, Request request,
                                     const Client::Retrying& how = {}) {
    request.set_catalog(catalog_);
    request.set_run_id(std::string(AsText(id_)));
    return client_.CallWithRetries(*stub_, method, request, how);
  }
  Status Renew(const Client::Retrying& how);
  TimePoint deadline() const;

  Client& client_;
  const std::string catalog_;
  const Duration ttl_;
  const RandomId id_ = NewRandomId();
  const std::unique_ptr<Stub> stub_ = v1::CollectionService::NewStub(client_.channel());
  v1::CollectionState state_;

  mutable Mutex mutex_;
  // The ttl after the last renewal was sent. The database's own deadline is no earlier.
  TimePoint deadline_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  const ShellCommand* deleting_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::jthread renewer_;
};

}  // namespace artifact_bloom
