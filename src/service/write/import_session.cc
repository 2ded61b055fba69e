#include "src/service/write/import_session.h"

#include <algorithm>
#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

constexpr size_t kChunkBytes = 16'384 * Digest::kSize;

}  // namespace

ImportSession::ImportSession(const ImportContext& context, Caller caller,
                             std::shared_ptr<Coordinator> catalog, ImportPlan plan,
                             const std::optional<RandomId>& write_id, CallLimits limits)
    : context_(context),
      caller_(std::move(caller)),
      catalog_(std::move(catalog)),
      plan_(std::move(plan)),
      write_id_(plan_.dry_run ? std::nullopt : write_id),
      limits_(std::move(limits)) {
  content_.Update(Cat("import ", int{std::to_underlying(plan_.mode)}, " "));
}

void ImportSession::Stage(StatusOr<Subjects> digests, StageCallback done) {
  const uint64_t before = received_;
  if (const Status buffered = Buffer(std::move(digests)); !buffered.ok()) return done(buffered);
  const Duration pause = caller_.ChargeOnCredit(received_ - before);
  if (buffer_.size() < kChunkBytes) return done(pause);
  context_.staging.Post(plan_.catalog, [self = shared_from_this(), pause, done = std::move(done)] {
    const Status flushed = self->Flush();
    flushed.ok() ? done(pause) : done(flushed);
  });
}

void ImportSession::Commit(std::optional<uint64_t> digest_count, WriteCallback done) {
  if (digest_count != received_) {
    return Abandon([received = received_, done = std::move(done)] {
      done(InvalidArgument("the import did not end with a commit for its ", received,
                           " digests; nothing was changed"));
    });
  }
  if (!plan_.dry_run) done = Counted(catalog_, context_.clock, std::move(done));
  std::optional<WriteId> id;
  if (write_id_) id = {*write_id_, content_.Finish()};
  if (!has_staged_ && plan_.mode != ImportMode::kReplace) {
    // So small an import is an update, and can share a transaction with others.
    WriteQueue::Write write{
        .caller = caller_, .limits = limits_, .done = std::move(done), .id = id};
    (plan_.mode == ImportMode::kAdd ? write.add : write.remove) =
        Subjects::FromDigests(std::move(buffer_), catalog_->algorithm()).value();
    return context_.updates.Submit(catalog_, std::move(write));
  }
  // An import in parts is meant to hold up no other write, so it waits in a queue of its own.
  const std::string queue = plan_.in_parts ? plan_.catalog + " in parts" : plan_.catalog;
  context_.commits.Post(queue, [self = shared_from_this(), queued_at = context_.clock.Now(), id,
                                done = std::move(done)] {
    const StatusOr<WriteResult> result = self->CommitStaged(queued_at, id);
    const auto reply = [result, done] { done(result); };
    result.ok() ? self->catalog_->AwaitVisible(reply) : self->Abandon(reply);
  });
}

void ImportSession::Abandon(std::function<void()> done) {
  if (!has_staged_) return done();
  context_.staging.Post(plan_.catalog, [self = shared_from_this(), done = std::move(done)] {
    self->context_.writer.Discard(self->plan_);
    done();
  });
}

Status ImportSession::Buffer(StatusOr<Subjects> digests) {
  AB_RETURN_IF_ERROR(StillPermitted());
  const Status read = digests.ok()
                          ? digests->Resolve(catalog_->algorithm(), catalog_->normalization())
                          : digests.status();
  AB_RETURN_IF_ERROR(WithContext(read, "after ", received_, " digests"));
  const std::string_view packed = AsPacked(digests->digests());
  buffer_memory_.reset();
  AB_ASSIGN_OR_RETURN(buffer_memory_, context_.budget.Reserve(buffer_.size() + packed.size(),
                                                              caller_.memory_share()));
  buffer_ += packed;
  if (write_id_) content_.Update(packed);
  received_ += digests->size();
  return OkStatus();
}

std::string ImportSession::Origin() const {
  if (plan_.mode != ImportMode::kReplace) return caller_.Describe();
  return Cat(plan_.force ? "a forced replace by " : "a replace by ", caller_.Describe());
}

Status ImportSession::Flush() {
  if (buffer_.empty()) return OkStatus();
  has_staged_ = true;
  const RequestBudget::Reservation memory = std::move(buffer_memory_);
  return context_.writer.Stage(plan_, AsDigests(std::exchange(buffer_, {})), limits_);
}

StatusOr<WriteResult> ImportSession::CommitStaged(TimePoint queued_at,
                                                  const std::optional<WriteId>& id) {
  AB_RETURN_IF_ERROR(limits_.Check(context_.clock.Now()));
  AB_RETURN_IF_ERROR(Flush());
  // An import that has waited behind a long one still gets its chance.
  constexpr Duration kLeastLockWait = 2s;
  const Duration timeout = context_.options.write_timeout;
  const Duration lock_wait =
      std::max(timeout - (context_.clock.Now() - queued_at), std::min(timeout, kLeastLockWait));
  StatusOr<WriteResult> result = context_.writer.Commit(
      plan_, {received_, lock_wait, [this] { return StillPermitted(); }, id, Origin()}, limits_);
  if (HasCause(result.status(), Cause::kLocked)) return StayedLocked(plan_.catalog, timeout);
  if (result.ok() && plan_.force && !plan_.dry_run && !result->was_sent_before) {
    LogInfo("catalog ", plan_.catalog, ": version ", result->revision.version, " is from ",
            Origin(), ", which added ", WithCommas(result->added), " digests and removed ",
            WithCommas(result->removed));
  }
  if (result.ok() && !plan_.dry_run) ++catalog_->counters().write_transactions;
  return result;
}

WriteCallback Counted(std::shared_ptr<Coordinator> catalog, const Clock& clock,
                      WriteCallback done) {
  ++catalog->counters().writes_waiting;
  return [catalog = std::move(catalog), &clock, began = clock.Now(),
          done = std::move(done)](const StatusOr<WriteResult>& result) {
    CatalogCounters& counters = catalog->counters();
    --counters.writes_waiting;
    if (result.ok()) {
      if (!result->was_sent_before) {
        counters.digests_added += result->added;
        counters.digests_removed += result->removed;
      }
      counters.write_latency.Observe(ToSeconds(clock.Now() - began));
      ++counters.writes;
    } else {
      ++counters.failed_writes;
    }
    done(result);
  };
}

}  // namespace artifact_bloom
