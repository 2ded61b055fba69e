#include "src/service/existence_service.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace artifact_bloom {

// One query on its way: find the catalog, choose a snapshot, probe, recall, look up, confirm,
// finish. One thread works on it at a time.
class ExistenceService::Call : public std::enable_shared_from_this<Call> {
 public:
  Call(ExistenceService& service, ExistsQuery query, Callback done)
      : service_(service), query_(std::move(query)), done_(std::move(done)) {}

  void Start() {
    if (consistency().commit_id && !consistency().NamesVersion()) {
      return Fail(InvalidArgument("commit_id needs at_version or at_least_version"));
    }
    if (auto catalog = service_.registry_.Find(query_.catalog))
      return OnCatalog(std::move(catalog));
    if (!Admit()) return;
    service_.registry_.Discover(query_.catalog, [self = shared_from_this()](const auto& catalog) {
      catalog.ok() ? self->OnCatalog(*catalog) : self->Fail(catalog.status());
    });
  }

 private:
  using Mode = Consistency::Mode;

  const Consistency& consistency() const { return query_.consistency; }
  std::span<const Digest> digests() const { return query_.subjects.digests(); }

  void OnCatalog(std::shared_ptr<Coordinator> catalog) {
    catalog_ = std::move(catalog);
    if (const Status hashed = query_.subjects.HashKeys(catalog_->normalization()); !hashed.ok()) {
      return Fail(hashed);
    }
    // The snapshot last: it is published before either of these says that it may be used.
    const bool is_readable = catalog_->IsReadable(began_);
    const bool may_recall = catalog_->MayUseKnownSet(began_);
    const auto snapshot = catalog_->UsableSnapshot(began_);
    const bool is_behind = snapshot != nullptr && consistency().NamesVersion() &&
                           snapshot->head.version < consistency().version;
    if (is_readable && !is_behind && consistency().mode != Mode::kLatest) {
      return Filter(snapshot.get(), may_recall);
    }
    if (!Admit()) return;
    // Only `latest` asks to wait for a catalog that is readable but trails its store.
    constexpr Duration kLeastPatience = 1s;
    const bool may_wait = is_readable && consistency().mode == Mode::kLatest;
    const Duration patience = std::max<Duration>(
        may_wait ? service_.registry_.options().max_staleness : 0s, kLeastPatience);
    catalog_->Sync(query_.limits, patience,
                   [self = shared_from_this()](const Synced& synced) { self->OnSynced(synced); });
  }

  void OnSynced(const Synced& synced) {
    // The primary has confirmed this snapshot since the call arrived.
    if (synced.ok()) return Filter(synced->get(), /*may_recall=*/true);
    if (HasCause(synced.status(), Cause::kRemade)) return MoveToSuccessor(synced.status());
    // The database can answer for a named version however far the catalog trails, but not if the
    // sync has just found that no version speaks for the store.
    const bool is_readable = catalog_->IsReadable(service_.clock_.Now());
    consistency().NamesVersion() && is_readable ? LookUpAll() : Fail(synced.status());
  }

  // Keys are hashed already, so they fit only a catalog that hashes them in the same way.
  void MoveToSuccessor(const Status& cause) {
    auto successor = service_.registry_.Find(query_.catalog);
    if (successor == nullptr || successor->normalization() != catalog_->normalization())
      return Fail(cause);
    LeaveQueue();
    OnCatalog(std::move(successor));
  }

  void Filter(const Snapshot* snapshot, bool may_recall) {
    if (snapshot == nullptr) return LookUpAll();
    const uint64_t head = snapshot->head.version;
    const uint64_t version = consistency().mode == Mode::kAtVersion ? consistency().version : head;
    if (!snapshot->Covers(version) || consistency().version > head) return LookUpAll();

    answers_ = {snapshot->head, std::vector<uint8_t>(digests().size())};
    snapshot->Check(digests(),
                    {reinterpret_cast<Probe*>(answers_.exists.data()), digests().size()});
    is_filtered_ = true;
    OpenPositives();
    maybes_ = open_.size();
    if (may_recall && version == head && snapshot->known != nullptr) Recall(*snapshot);

    const bool must_confirm = consistency().mode == Mode::kAtVersion || consistency().commit_id;
    if (open_.empty() && !must_confirm) return ConfirmWithStore();
    LookupPin pin{.catalog = query_.catalog, .anchor = snapshot->head, .read_version = version};
    if (must_confirm) NameVersion(pin);
    asked_ = OpenDigests();
    LookUp(std::move(pin), asked_);
  }

  // Settles the maybes that the known set has, and if it is complete the others too.
  void Recall(const Snapshot& snapshot) {
    snapshot.known->DropMembers(digests(), open_, /*marks_use=*/!snapshot.knows_all());
    if (snapshot.knows_all()) {
      false_positives_ = open_.size();
      for (const uint32_t place : open_) answers_.exists[place] = 0;
      open_.clear();
    } else {
      sighting_ = {snapshot.lineage, snapshot.head.version};
    }
    cache_hits_ = maybes_ - open_.size();
  }

  void LookUpAll() {
    is_filtered_ = false;
    sighting_.reset();
    answers_.exists.assign(digests().size(), 1);
    OpenPositives();
    LookupPin pin{.catalog = query_.catalog};
    if (consistency().mode == Mode::kAtVersion) pin.read_version = consistency().version;
    if (consistency().NamesVersion()) NameVersion(pin);
    LookUp(std::move(pin), digests());
  }

  void NameVersion(LookupPin& pin) const {
    pin.named_version = consistency().version;
    pin.named_commit_id = consistency().commit_id;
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
      catalog_->Distrust();
      return LookUpAll();
    }
    if (!found.ok()) return Fail(found.status());
    answers_.revision = found->revision;
    false_positives_ += Settle(found->exists);
    if (sighting_) {
      for (size_t i = 0; i < asked_.size(); ++i) {
        if (found->exists[i] != 0) sighting_->digests.push_back(asked_[i]);
      }
      if (!sighting_->digests.empty()) catalog_->Offer(*std::move(sighting_));
    }
    ConfirmWithStore();
  }

  void ConfirmWithStore() {
    StoreConfirmer* store = service_.confirmer_;
    if (store == nullptr || !store->Confirms(query_.catalog) ||
        (consistency().mode == Mode::kAtVersion && !query_.confirm_store)) {
      return Succeed();
    }
    OpenPositives();
    if (open_.empty()) return Succeed();
    if (!Admit()) return;
    store->ConfirmAsync(query_.catalog, OpenDigests(), query_.limits,
                        [self = shared_from_this()](const auto& stored) {
                          if (!stored.ok()) return self->Fail(stored.status());
                          self->catalog_->counters().store_drift += self->Settle(*stored);
                          self->Succeed();
                        });
  }

  // Hands every positive to the next stage.
  void OpenPositives() {
    const std::string_view flags = AsText(answers_.exists);
    // memchr passes over many zeros at a time; among positives, a loop without branches is faster.
    const size_t first = std::min(flags.find('\1'), flags.size());
    open_.resize(flags.size() - first);
    size_t count = 0;
    for (size_t i = first; i < flags.size(); ++i) {
      open_[count] = i;
      count += flags[i];
    }
    open_.resize(count);
  }

  std::vector<Digest> OpenDigests() const {
    std::vector<Digest> chosen(open_.size());
    std::ranges::transform(open_, chosen.begin(), [&](uint32_t place) { return digests()[place]; });
    return chosen;
  }

  // Gives each open digest its verdict, and returns how many turned out absent.
  size_t Settle(std::span<const uint8_t> verdicts) {
    for (size_t i = 0; i < open_.size(); ++i) answers_.exists[open_[i]] = verdicts[i];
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
    CatalogCounters& counters = catalog_->counters();
    if (is_filtered_) {
      counters.negatives += digests().size() - maybes_;
      if (maybes_ > 0) counters.maybes += maybes_;
      if (cache_hits_ > 0) counters.cache_hits += cache_hits_;
      if (false_positives_ > 0) counters.false_positives += false_positives_;
    } else {
      counters.unfiltered += digests().size();
    }
    counters.batch_size.Observe(static_cast<double>(digests().size()));
    counters.latency.Observe(ToSeconds(service_.clock_.Now() - began_));
    Finish(std::move(answers_));
  }

  void Fail(const Status& status) {
    if (catalog_ != nullptr) ++catalog_->counters().failed_requests;
    Finish(status);
  }

  void Finish(const StatusOr<Answers>& result) {
    LeaveQueue();
    done_(result);
  }

  ExistenceService& service_;
  ExistsQuery query_;
  const Callback done_;
  const TimePoint began_ = service_.clock_.Now();
  std::shared_ptr<Coordinator> catalog_;
  uint64_t admitted_ = 0;
  std::atomic<uint64_t>* catalog_queue_ = nullptr;
  // A 1 is a maybe at first, and each later stage can only turn it into a 0.
  Answers answers_;
  // The places of the digests that the next stage is to settle, and those digests for a lookup.
  std::vector<uint32_t> open_;
  std::vector<Digest> asked_;
  // Set if what the lookup finds may enter the known set.
  std::optional<Sighting> sighting_;
  size_t maybes_ = 0;
  size_t cache_hits_ = 0;
  size_t false_positives_ = 0;
  bool is_filtered_ = false;
};

ExistenceService::ExistenceService(const ServiceOptions& options, Registry& registry,
                                   ExactLookup& lookup, StoreConfirmer* confirmer,
                                   const Clock& clock)
    : options_(options),
      registry_(registry),
      confirmer_(confirmer),
      clock_(clock),
      lookups_(lookup, clock, options.lookup_workers) {}

void ExistenceService::ExistsAsync(const Caller& caller, ExistsQuery query, Callback done) {
  if (query.catalog.empty()) query.catalog = kDefaultCatalog;
  Status allowed = caller.Permit(query.catalog, Role::kRead);
  if (allowed.ok()) allowed = caller.Charge(query.subjects.size());
  if (!allowed.ok()) return done(allowed);
  if (!query.consistency.NamesVersion()) query.consistency.version = 0;
  std::make_shared<Call>(*this, std::move(query), std::move(done))->Start();
}

}  // namespace artifact_bloom
