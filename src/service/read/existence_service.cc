#include "src/service/read/existence_service.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace artifact_bloom {

// One query on its way. Its stages are the methods below, in order: find the catalog, wait for a
// poll if the read is `latest`, probe the filter, search the exact set in memory or in its file,
// look up in the database, confirm against the store, and reply. A stage is skipped when nothing is
// left for it. One thread works on a call at a time.
class ExistenceService::Call : public std::enable_shared_from_this<Call> {
 public:
  Call(ExistenceService& service, ExistsQuery query, Callback done)
      : service_(service), query_(std::move(query)), done_(std::move(done)) {}

  void Start(const Caller& caller) {
    auto known = service_.registry_.Find(query_.catalog);
    const size_t size = query_.subjects.size(known == nullptr ? kSha256 : known->algorithm());
    if (const Status charged = caller.Charge(size); !charged.ok()) return done_(charged);
    if (consistency().commit_id && !consistency().NamesVersion()) {
      return Fail(InvalidArgument("commit_id needs at_version or at_least_version"));
    }
    if (consistency().is_leased &&
        (consistency().mode != Mode::kAtLeastVersion || !consistency().commit_id)) {
      return Fail(InvalidArgument("a leased read needs at_least_version and commit_id"));
    }
    if (known != nullptr && IsWanted(*known))
      return OnCatalog(std::move(known),
                       /*is_on_serving_thread=*/query_.serving_thread != nullptr);
    if (!Admit()) return;
    service_.registry_.Refresh(query_.catalog, [self = shared_from_this()](const auto& catalog) {
      catalog.ok() ? self->OnCatalog(*catalog) : self->Fail(catalog.status());
    });
  }

 private:
  using Mode = Consistency::Mode;

  const Consistency& consistency() const { return query_.consistency; }
  std::span<const Digest> digests() const { return query_.subjects.digests(); }

  bool IsWanted(const Coordinator& catalog) const {
    return !query_.catalog_identity || *query_.catalog_identity == catalog.identity();
  }

  void OnCatalog(std::shared_ptr<Coordinator> catalog, bool is_on_serving_thread = false) {
    if (!IsWanted(*catalog)) return Fail(HasAnotherIdentity(query_.catalog));
    catalog_ = std::move(catalog);
    const Status resolved =
        query_.subjects.Resolve(catalog_->algorithm(), catalog_->normalization());
    if (!resolved.ok()) return Finish(resolved);
    // Read both flags before the snapshot. A snapshot is published before the flags are updated, so
    // in the other order a fresh flag could vouch for a stale snapshot.
    const bool is_readable = catalog_->IsReadable(began_);
    const bool may_use_exact_set = catalog_->MayUseExactSet(began_);
    const auto snapshot = catalog_->UsableSnapshot(began_);
    const bool is_behind = snapshot != nullptr && consistency().NamesVersion() &&
                           snapshot->head.version < consistency().version;
    if (is_readable && !is_behind && consistency().mode != Mode::kLatest) {
      return Filter(snapshot.get(), may_use_exact_set);
    }
    if (!Admit()) return;
    // Only a `latest` read waits long, for an attached catalog whose journal has yet to be flushed.
    constexpr Duration kLeastTimeout = 1s;
    const bool may_wait = is_readable && consistency().mode == Mode::kLatest;
    const Duration timeout = std::max<Duration>(
        may_wait ? service_.registry_.options().max_staleness : 0s, kLeastTimeout);
    // The poll mostly confirms this same snapshot, so a batch is probed while the poll is under
    // way. There is no race with the rest of the call, since HandBack posts that to this same
    // thread.
    constexpr size_t kLeastWorthProbing = 32;
    const bool probes_early = is_on_serving_thread && may_wait && snapshot != nullptr &&
                              digests().size() >= kLeastWorthProbing;
    if (probes_early) probed_early_ = snapshot;
    catalog_->AwaitLatest(query_.limits, timeout,
                          [self = shared_from_this()](const LatestSnapshot& latest_snapshot) {
                            self->HandBack(latest_snapshot);
                          });
    if (probes_early) ProbeMemory(*snapshot, snapshot->head.version, /*may_use_exact_set=*/true);
  }

  // Moves the rest of the call from the poller's thread, which other reads are waiting for, to the
  // thread that the call came in on. If no other read is waiting, that change of threads is spared.
  void HandBack(const LatestSnapshot& latest_snapshot) {
    const bool is_alone = probed_early_ == nullptr && service_.queued_digests_ == admitted_;
    if (query_.serving_thread == nullptr || is_alone) return OnLatest(latest_snapshot);
    query_.serving_thread->Post(
        [self = shared_from_this(), latest_snapshot] { self->OnLatest(latest_snapshot); });
  }

  void OnLatest(const LatestSnapshot& latest_snapshot) {
    // The primary has confirmed this snapshot since the call arrived.
    if (latest_snapshot.ok()) return Filter(latest_snapshot->get(), /*may_use_exact_set=*/true);
    if (HasCause(latest_snapshot.status(), Cause::kRemade))
      return MoveToSuccessor(latest_snapshot.status());
    // The database can answer for a named version however far the catalog lags behind its table,
    // but not if the poll has just found the catalog to be unreadable.
    const bool is_readable = catalog_->IsReadable(service_.clock_.Now());
    consistency().NamesVersion() && is_readable ? LookUpAll() : Fail(latest_snapshot.status());
  }

  // The catalog was dropped, and another has its name. The call moves to that one, unless it has
  // text keys that were hashed with a different normalization (invariant 9).
  void MoveToSuccessor(const Status& cause) {
    auto successor = service_.registry_.Find(query_.catalog);
    if (successor == nullptr || successor == catalog_ ||
        (has_keys_ && successor->normalization() != catalog_->normalization())) {
      return Fail(cause);
    }
    LeaveQueue();
    probed_early_.reset();
    file_hits_ = 0;
    OnCatalog(std::move(successor));
  }

  // Answers from the snapshot as far as it can, and passes the rest on. `snapshot` may be null.
  void Filter(const Snapshot* snapshot, bool may_use_exact_set) {
    if (snapshot == nullptr) return LookUpAll();
    const uint64_t head = snapshot->head.version;
    const uint64_t version = consistency().mode == Mode::kAtVersion ? consistency().version : head;
    if (!snapshot->Covers(version) || consistency().version > head) return LookUpAll();

    if (std::exchange(probed_early_, nullptr).get() != snapshot)
      ProbeMemory(*snapshot, version, may_use_exact_set);
    const bool must_confirm = MustConfirmVersion(*snapshot);
    if (unsettled_.empty() && !must_confirm) return ConfirmWithStore();
    LookupPin pin{.catalog = query_.catalog, .anchor = snapshot->head, .read_version = version};
    if (must_confirm) NameVersion(pin);
    if (must_confirm && consistency().is_leased) history_to_extend_ = snapshot->history;
    if (set_in_file_ != nullptr && !unsettled_.empty()) {
      if (MayReadFileOnThisThread()) return ReadDigestFile(pin);
      if (!Admit()) return;
      const auto read = [self = shared_from_this(), pin] { self->ReadDigestFile(pin); };
      // While the disk hangs, the database is asked instead.
      if (service_.file_reads_.PostUnlessStuck(query_.catalog, read, service_.clock_, 1s)) return;
    }
    LookUpUnsettled(std::move(pin));
  }

  // This thread must not wait for the disk. For a few digests, asking whether their blocks are in
  // the page cache costs less than a change of threads.
  bool MayReadFileOnThisThread() const {
    constexpr size_t kMostWorthAsking = 4;
    return unsettled_.size() <= kMostWorthAsking &&
           std::ranges::all_of(unsettled_, [&](uint32_t index) {
             return set_in_file_->file()->IsCached(digests()[index]);
           });
  }

  // Settles the unsettled digests from the digest file. `pin` is for the lookup that is needed if
  // the file is damaged, or if the database must confirm the caller's version.
  void ReadDigestFile(const LookupPin& pin) {
    // From a cold disk, a large batch takes seconds, and its caller may leave meanwhile.
    constexpr size_t kBetweenChecks = 1024;
    for (std::span rest = unsettled_; !rest.empty();) {
      if (const Status wanted = query_.limits.Check(service_.clock_.Now()); !wanted.ok())
        return Fail(wanted);
      const std::span some = rest.first(std::min(kBetweenChecks, rest.size()));
      if (!set_in_file_->Find(digests(), some, answers_.exists).ok()) {
        catalog_->Wake();
        return LookUpUnsettled(pin);
      }
      rest = rest.subspan(some.size());
    }
    file_hits_ = CountSettled();
    pin.named_version ? LookUpUnsettled(pin) : ConfirmWithStore();
  }

  // Call this when the exact set has settled every maybe. Returns how many those were.
  size_t CountSettled() {
    false_positives_ =
        maybes_ - std::reduce(answers_.exists.begin(), answers_.exists.end(), size_t{0});
    unsettled_.clear();
    return maybes_;
  }

  // Probes the filter, and the exact set if it is in memory. Afterwards `unsettled_` has the
  // digests that neither has settled.
  void ProbeMemory(const Snapshot& snapshot, uint64_t version, bool may_use_exact_set) {
    set_in_file_.reset();
    cache_hits_ = false_positives_ = 0;
    answers_ = {snapshot.head, std::vector<uint8_t>(digests().size())};
    snapshot.Check(digests(), {reinterpret_cast<Probe*>(answers_.exists.data()), digests().size()});
    is_filtered_ = true;
    ListPositives();
    maybes_ = unsettled_.size();
    if (version != snapshot.head.version) return;
    answers_.live_count = snapshot.live_count;
    if (!may_use_exact_set || snapshot.exact == nullptr || unsettled_.empty()) return;
    if (!snapshot.exact->is_in_memory()) {
      if (!snapshot.exact->is_damaged()) set_in_file_ = snapshot.exact;
    } else if (snapshot.exact->Find(digests(), unsettled_, answers_.exists).ok()) {
      cache_hits_ = CountSettled();
    }
  }

  Revision NamedRevision() const {
    return {consistency().version, consistency().commit_id.value_or(CommitId{})};
  }

  // Whether the database must confirm the version that the caller named.
  bool MustConfirmVersion(const Snapshot& snapshot) const {
    if (consistency().is_leased) return !snapshot.DescendsFrom(NamedRevision());
    return consistency().mode == Mode::kAtVersion || consistency().commit_id;
  }

  // Asks the database about every digest. This is for a read that has no snapshot of its version.
  void LookUpAll() {
    is_filtered_ = false;
    history_to_extend_.reset();
    answers_.live_count.reset();
    answers_.exists.assign(digests().size(), 1);
    ListPositives();
    LookupPin pin{.catalog = query_.catalog};
    // No snapshot ties this lookup to the catalog that the digests were prepared for.
    if (has_keys_ || query_.catalog_identity) pin.catalog_identity = catalog_->identity();
    if (consistency().mode == Mode::kAtVersion) pin.read_version = consistency().version;
    if (consistency().NamesVersion()) NameVersion(pin);
    LookUp(std::move(pin), digests());
  }

  void NameVersion(LookupPin& pin) const {
    pin.named_version = consistency().version;
    pin.named_commit_id = consistency().commit_id;
  }

  void LookUpUnsettled(LookupPin pin) {
    asked_ = UnsettledDigests();
    LookUp(std::move(pin), asked_);
  }

  void LookUp(LookupPin pin, std::span<const Digest> asked) {
    if (!Admit()) return;
    service_.lookups_.Submit(
        {std::move(pin), asked, query_.limits,
         [self = shared_from_this()](const StatusOr<Answers>& found) { self->OnLookup(found); }});
  }

  void OnLookup(const StatusOr<Answers>& found) {
    if (is_filtered_ && HasCause(found.status(), Cause::kLostHistory)) {
      // The filter is of a lost history, so its negatives are void too.
      catalog_->restores().Suspect(answers_.revision);
      catalog_->Suspend();
      return LookUpAll();
    }
    if (HasCause(found.status(), Cause::kRemade)) {
      return service_.registry_.Refresh(
          query_.catalog, [self = shared_from_this(), cause = found.status()](const auto& /*now*/) {
            self->MoveToSuccessor(cause);
          });
    }
    if (!found.ok()) return Fail(found.status());
    // The primary had both the snapshot's revision and the named one, so they share a history.
    if (history_to_extend_ != nullptr) history_to_extend_->Add(NamedRevision());
    answers_.revision = found->revision;
    false_positives_ += Settle(found->exists);
    ConfirmWithStore();
  }

  void ConfirmWithStore() {
    StoreConfirmer* store = service_.confirmer_;
    if (store == nullptr || !store->Confirms(query_.catalog) ||
        (consistency().mode == Mode::kAtVersion && !query_.confirm_store)) {
      return Succeed();
    }
    ListPositives();
    if (unsettled_.empty()) return Succeed();
    if (!Admit()) return;
    store->ConfirmAsync(query_.catalog, catalog_->algorithm(), UnsettledDigests(), query_.limits,
                        [self = shared_from_this()](const auto& stored) {
                          if (!stored.ok()) return self->Fail(stored.status());
                          self->catalog_->counters().store_drift += self->Settle(*stored);
                          self->Succeed();
                        });
  }

  // Makes `unsettled_` list every digest that is still answered "present", for the next stage to
  // check.
  void ListPositives() {
    const std::string_view flags = AsText(answers_.exists);
    // memchr passes over many zeros at a time; among positives, a loop without branches is faster.
    const size_t first = std::min(flags.find('\1'), flags.size());
    unsettled_.resize(flags.size() - first);
    size_t count = 0;
    for (size_t i = first; i < flags.size(); ++i) {
      unsettled_[count] = i;
      count += flags[i];
    }
    unsettled_.resize(count);
  }

  std::vector<Digest> UnsettledDigests() const {
    std::vector<Digest> chosen(unsettled_.size());
    std::ranges::transform(unsettled_, chosen.begin(),
                           [&](uint32_t index) { return digests()[index]; });
    return chosen;
  }

  // Gives each open digest its verdict, and returns how many turned out absent.
  size_t Settle(std::span<const uint8_t> verdicts) {
    for (size_t i = 0; i < unsettled_.size(); ++i) answers_.exists[unsettled_[i]] = verdicts[i];
    return std::ranges::count(verdicts, 0);
  }

  // Takes room in the queue before the call first waits, or fails the call.
  bool Admit() {
    if (admitted_ > 0) return true;
    constexpr uint64_t kLeastCost = 64;  // A waiting call holds about this much of gRPC's memory.
    admitted_ = std::max<uint64_t>(query_.subjects.weight(), kLeastCost);
    const uint64_t limit = service_.options_.max_queued_digests;
    const uint64_t ahead = service_.queued_digests_.fetch_add(admitted_);
    if (catalog_ != nullptr) catalog_queue_ = &catalog_->counters().queued_digests;
    const uint64_t own = catalog_queue_ == nullptr ? limit : * catalog_queue_ += admitted_;
    // A catalog with little in the queue may go beyond the limit, so that one which has filled it
    // does not shut the others out.
    constexpr uint64_t kModestShare = 8;
    const bool is_modest = own <= limit / kModestShare && ahead + admitted_ <= 2 * limit;
    if (ahead == 0 || ahead + admitted_ <= limit || is_modest) return true;
    Fail(ResourceExhausted("the lookup queue is full; retry later"));
    return false;
  }

  void LeaveQueue() {
    if (admitted_ > 0) service_.queued_digests_ -= admitted_;
    if (catalog_queue_ != nullptr) *catalog_queue_ -= admitted_;
    admitted_ = 0;
    catalog_queue_ = nullptr;
  }

  void Succeed() {
    if (catalog_->restores().is_restored() &&
        (query_.opens_lease || std::ranges::count(answers_.exists, 1) > 0)) {
      return Fail(MayNameDeletedBlobs(query_.catalog));
    }
    if (query_.needs_live_count && !answers_.live_count) {
      const CatalogHead head = catalog_->Report().head;
      if (head.revision != answers_.revision)
        return Fail(
            Unavailable("the catalog is changing while it is loaded; ask for its size again"));
      answers_.live_count = head.live_count;
    }
    CatalogCounters& counters = catalog_->counters();
    if (is_filtered_) {
      counters.negatives += digests().size() - maybes_;
      if (maybes_ > 0) counters.maybes += maybes_;
      if (cache_hits_ + file_hits_ > 0) counters.cache_hits += cache_hits_ + file_hits_;
      if (file_hits_ > 0) counters.file_hits += file_hits_;
      if (false_positives_ > 0) counters.false_positives += false_positives_;
    } else {
      counters.unfiltered += digests().size();
    }
    counters.batch_size.Observe(static_cast<double>(digests().size()));
    counters.latency.Observe(ToSeconds(service_.clock_.Now() - began_));
    answers_.algorithm = catalog_->algorithm();
    Finish(std::move(answers_));
  }

  void Fail(const Status& status) {
    if (catalog_ != nullptr) ++catalog_->counters().failed_requests;
    // The catalog lacks the version or the identity that the lease has seen.
    const bool is_lost = consistency().is_leased &&
                         (absl::IsFailedPrecondition(status) || absl::IsOutOfRange(status));
    Finish(is_lost ? LeaseLost(Cat("the lease is lost: ", status)) : status);
  }

  void Finish(const StatusOr<Answers>& result) {
    LeaveQueue();
    done_(result);
  }

  ExistenceService& service_;
  ExistsQuery query_;
  const bool has_keys_ = query_.subjects.has_keys();
  const Callback done_;
  const TimePoint began_ = service_.clock_.Now();
  std::shared_ptr<Coordinator> catalog_;
  uint64_t admitted_ = 0;
  std::atomic<uint64_t>* catalog_queue_ = nullptr;
  // A 1 is a maybe at first, and each later stage can only turn it into a 0.
  Answers answers_;
  // The indices of the digests that the next stage is to settle, and those digests themselves.
  std::vector<uint32_t> unsettled_;
  std::vector<Digest> asked_;
  // The snapshot that was probed before the poll had confirmed any.
  std::shared_ptr<const Snapshot> probed_early_;
  // Set if the maybes are to be settled from the digest file.
  std::shared_ptr<const ExactSet> set_in_file_;
  // Set if the lookup confirms a lease's revision, so that the next read need not.
  std::shared_ptr<ConfirmedRevisions> history_to_extend_;
  size_t maybes_ = 0;
  size_t cache_hits_ = 0;
  size_t file_hits_ = 0;
  size_t false_positives_ = 0;
  bool is_filtered_ = false;
};

ExistenceService::ExistenceService(const ServiceOptions& options, Registry& registry,
                                   ExactLookup& lookup, StoreConfirmer* confirmer, Threads& threads,
                                   const Clock& clock)
    : options_(options),
      registry_(registry),
      confirmer_(confirmer),
      clock_(clock),
      lookups_(lookup, clock, options.lookup_workers),
      file_reads_(threads.disk, /*most_at_once=*/4) {}

void ExistenceService::ExistsAsync(const Caller& caller, ExistsQuery query, Callback done) {
  if (query.catalog.empty()) query.catalog = kDefaultCatalog;
  if (const Status allowed = caller.Permit(query.catalog, Role::kRead); !allowed.ok())
    return done(allowed);
  if (!query.consistency.NamesVersion()) query.consistency.version = 0;
  std::make_shared<Call>(*this, std::move(query), std::move(done))->Start(caller);
}

}  // namespace artifact_bloom
