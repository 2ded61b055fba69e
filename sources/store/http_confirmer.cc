#include "sources/store/http_confirmer.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {

struct HttpConfirmer::Job {
  const ConfirmTarget& target;
  const Algorithm algorithm;
  const std::vector<Digest> digests;
  const CallLimits limits;
  const Callback done;

  // Under the confirmer's mutex.
  std::vector<uint8_t> stored = std::vector<uint8_t>(digests.size());
  size_t started = 0;
  size_t finished = 0;
  Status failure;
};

HttpConfirmer::HttpConfirmer(std::map<std::string, ConfirmTarget> targets, size_t concurrency)
    : targets_(std::move(targets)) {
  for (size_t i = 0; i < concurrency && !targets_.empty(); ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

void HttpConfirmer::ConfirmAsync(const std::string& catalog, Algorithm algorithm,
                                 std::vector<Digest> digests, const CallLimits& limits,
                                 Callback done) {
  if (const Status fits = targets_.at(catalog).address.CheckFits(algorithm); !fits.ok())
    return done(FailedPrecondition("--confirm-url of catalog ", catalog, ": ", fits));
  const MutexLock lock(mutex_);
  jobs_.push_back(std::make_shared<Job>(
      Job{targets_.at(catalog), algorithm, std::move(digests), limits, std::move(done)}));
  queued_.notify_all();
}

void HttpConfirmer::Work(const std::stop_token& stop) {
  HttpClient client;
  MutexLock lock(mutex_);
  while (queued_.wait(lock.native(), stop, [&] {
    mutex_.AssertHeld();
    return !jobs_.empty();
  })) {
    const std::shared_ptr<Job> job = std::move(jobs_.front());
    jobs_.pop_front();
    const size_t index = job->started++;
    if (job->started < job->digests.size()) jobs_.push_back(job);
    job->failure.Update(job->limits.Check(Clock::Real().Now()));
    if (job->failure.ok()) {
      lock.Unlock();
      const StatusOr<bool> holds =
          job->target.probe.Holds(job->target.address.Expand(job->algorithm, job->digests[index]),
                                  job->digests[index], client, job->limits.stop);
      lock.Lock();
      job->failure.Update(holds.status());
      job->stored[index] = holds.value_or(false) ? 1 : 0;
    }
    if (++job->finished < job->digests.size()) continue;

    lock.Unlock();
    if (job->failure.ok() && std::ranges::count(job->stored, 0) > 0) {
      job->failure =
          job->target.probe.CheckExists(job->target.address.prefix(), client, job->limits.stop);
    }
    job->failure.ok() ? job->done(job->stored) : job->done(job->failure);
    lock.Lock();
  }
}

}  // namespace artifact_bloom
