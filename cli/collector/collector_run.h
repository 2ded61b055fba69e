#pragma once

#include <thread>

#include "artifact_bloom/v1/collection.grpc.pb.h"
#include "cli/support/client.h"
#include "cli/support/progress.h"
#include "platform/shell_command.h"
#include "sources/collection/fence.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// The calls of one run of a collector, from BeginCollection to EndCollection. It renews itself on a
// thread of its own, and stops once a renewal is refused, a batch of deletes takes too long, or the
// process gets SIGINT or SIGTERM. Apart from the functions of RunPermit, use it from one thread.
class CollectorRun final : public RunPermit {
 public:
  CollectorRun(Client& client, std::string catalog, Duration ttl)
      : client_(client), catalog_(std::move(catalog)), ttl_(ttl) {}
  // Ends the run. What it has retired or claimed stays so, for the next run.
  ~CollectorRun() override;

  // Waits out a collector that has died, and fails if one is alive.
  Status Begin(v1::BeginCollectionRequest request, Progress& progress);
  // The present task, and the counts so far.
  const v1::CollectionState& state() const { return state_; }
  // Returns the reply's known_count.
  StatusOr<uint64_t> SendListing(v1::SendListingRequest& part);
  // Says that the present task is done, and gets the next.
  Status Continue(v1::ContinueCollectionRequest result);

  // A batch of deletes lies between these two. Without the second, it counts as one that may still
  // take effect, and stays claimed.
  void BeginDeletes(Duration time_limit);
  void EndDeletes();
  // Runs a command that deletes blobs, with `input` as its standard input. It is killed when the
  // run is over, or is not renewed in time. Fails as ShellCommand::Wait does.
  Status RunDeleteCommand(const std::string& command, const File& input);

  // Why a stop was requested, or OK.
  Status stop_cause() const;

  const RandomId& id() const override { return id_; }
  std::stop_token stop() const override { return stop_.get_token(); }
  Status Renew() override { return Renew({.is_quick = true}); }
  Status CheckMayDelete() override;

 private:
  using Stub = v1::CollectionService::Stub;

  template <typename Request>
  StatusOr<v1::CollectionState> Send(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                  const Request&,
                                                                  v1::CollectionState*),
                                     Request& request, const Client::Retrying& how = {}) {
    request.set_catalog(catalog_);
    request.set_run_id(std::string(AsText(id_)));
    return client_.CallWithRetries(*stub_, method, request, how);
  }
  Status Renew(const Client::Retrying& how);
  void KeepAlive(const std::stop_token& stop);
  // With `is_over`, no delete may go on either.
  void Stop(const Status& cause, bool is_over);

  Client& client_;
  const std::string catalog_;
  const Duration ttl_;
  const RandomId id_ = NewRandomId();
  const std::unique_ptr<Stub> stub_ = v1::CollectionService::NewStub(client_.channel());
  v1::CollectionState state_;
  std::stop_source stop_;

  mutable Mutex mutex_;
  // When the last renewal that succeeded was sent. The steady clock stands still while the machine
  // is suspended, and the other may be stepped, so a renewal is due as soon as either says so.
  TimePoint renewed_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  std::chrono::system_clock::time_point renewed_at_by_wall_ ABSL_GUARDED_BY(mutex_);
  Status stop_cause_ ABSL_GUARDED_BY(mutex_);
  bool is_over_ ABSL_GUARDED_BY(mutex_) = false;
  // Set during a batch of deletes.
  std::optional<TimePoint> deletes_due_at_ ABSL_GUARDED_BY(mutex_);
  const ShellCommand* deleting_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::jthread renewer_;
};

}  // namespace artifact_bloom
