#include "src/service/existence_service.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace artifact_bloom {

// One query on its way: find the catalog, choose a snapshot, probe, look up, confirm, finish. One
// thread works on it at a time.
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
    const auto snapshot = catalog_->UsableSnapshot(began_);
    const bool is_readable = catalog_->IsReadable(began_);
    const bool is_behind = snapshot != nullptr && consistency().NamesVersion() &&
                           snapshot->head.version < consistency().version;
    if (is_readable && !is_behind && consistency().mode != Mode::kLatest) {
      return Filter(snapshot.get());
    }
    if (!Admit()) return;
    const bool may_wait = is_readable && consistency().mode == Mode::kLatest;
    const Duration patience =
        std::max<Duration>(may_wait ? service_.registry_.options().max_staleness : 0s, 1s);
    const bool needs_sync = !is_readable || consistency().mode == Mode::kLatest;
    catalog_->Sync(query_.limits, patience,
                   [self = shared_from_this(), needs_sync](const auto& synced) {
                     if (synced.ok()) return self->Filter(synced->get());
                     // A named version needs no seal, so the database can still answer for it.
                     needs_sync ? self->Fail(synced.status()) : self->LookUpAll();
                   });
  }

  void Filter(const Snapshot* snapshot) {
    if (snapshot == nullptr) return LookUpAll();
    const uint64_t head = snapshot->head.version;
    const uint64_t version = consistency().mode == Mode::kAtVersion ? consistency().version : head;
    if (!snapshot->Covers(version) || consistency().version > head) return LookUpAll();

    answers_ = {snapshot->head, std::vector<uint8_t>(digests().size())};
    snapshot->Check(digests(),
                    {reinterpret_cast<Probe*>(answers_.exists.data()), digests().size()});
    is_filtered_ = true;
    ForEachPositive([&](size_t i) { maybes_.push_back(digests()[i]); });

    const bool must_confirm = consistency().mode == Mode::kAtVersion || consistency().commit_id;
    if (maybes_.empty() && !must_confirm) return Succeed();
    LookupPin pin{.catalog = query_.catalog, .anchor = snapshot->head, .read_version = version};
    if (must_confirm) NameVersion(pin);
    LookUp(std::move(pin), maybes_);
  }

  void LookUpAll() {
    is_filtered_ = false;
    answers_.exists.assign(digests().size(), 1);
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
    if (is_filtered_ && absl::IsAborted(found.status())) {
      // The filter is of a lost history, so its negatives are void too.
      catalog_->Distrust();
      return LookUpAll();
    }
    if (!found.ok()) return Fail(found.status());
    answers_.revision = found->revision;
    const size_t absent = Narrow(found->exists);
    if (is_filtered_) false_positives_ = absent;
    ConfirmWithStore();
  }

  void ConfirmWithStore() {
    StoreConfirmer* store = service_.confirmer_;
    if (store == nullptr || !store->Confirms(query_.catalog) ||
        (consistency().mode == Mode::kAtVersion && !query_.confirm_store)) {
      return Succeed();
    }
    std::vector<Digest> catalogued;
    ForEachPositive([&](size_t i) { catalogued.push_back(digests()[i]); });
    if (catalogued.empty()) return Succeed();
    store->ConfirmAsync(query_.catalog, std::move(catalogued), query_.limits,
                        [self = shared_from_this()](const auto& stored) {
                          if (!stored.ok()) return self->Fail(stored.status());
                          self->catalog_->counters().store_drift += self->Narrow(*stored);
                          self->Succeed();
                        });
  }

  // Positives are rare, and memchr skips the zeros between them many at a time.
  template <typename Visit>
  void ForEachPositive(Visit visit) const {
    const std::string_view flags = AsText(answers_.exists);
    for (size_t i = flags.find('\1'); i != std::string_view::npos; i = flags.find('\1', i + 1)) {
      visit(i);
    }
  }

  // Gives each positive its verdict, and returns how many turned out absent.
  size_t Narrow(std::span<const uint8_t> verdicts) {
    size_t next = 0;
    ForEachPositive([&](size_t i) { answers_.exists[i] = verdicts[next++]; });
    return std::ranges::count(verdicts, 0);
  }

  // Takes room in the queue before the call first waits, or fails the call.
  bool Admit() {
    if (admitted_ > 0) return true;
    constexpr uint64_t kLeastCost = 64;  // A waiting call holds about this much of gRPC's memory.
    admitted_ = std::max<uint64_t>(query_.subjects.weight(), kLeastCost);
    const uint64_t ahead = service_.queued_digests_.fetch_add(admitted_);
    if (ahead == 0 || ahead + admitted_ <= service_.options_.max_queued_digests) return true;
    Fail(ResourceExhausted("the lookup queue is full; retry later"));
    return false;
  }

  void Succeed() {
    CatalogCounters& counters = catalog_->counters();
    if (is_filtered_) {
      counters.negatives += digests().size() - maybes_.size();
      if (!maybes_.empty()) counters.maybes += maybes_.size();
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
    if (admitted_ > 0) service_.queued_digests_ -= admitted_;
    done_(result);
  }

  ExistenceService& service_;
  ExistsQuery query_;
  const Callback done_;
  const TimePoint began_ = service_.clock_.Now();
  std::shared_ptr<Coordinator> catalog_;
  uint64_t admitted_ = 0;
  // A 1 is a maybe at first, and each later stage can only turn it into a 0.
  Answers answers_;
  std::vector<Digest> maybes_;
  size_t false_positives_ = 0;
  bool is_filtered_ = false;
};

ExistenceService::ExistenceService(const ServiceOptions& options, Registry& registry,
                                   ExactRepository& repository, StoreConfirmer* confirmer,
                                   const Clock& clock)
    : options_(options),
      registry_(registry),
      confirmer_(confirmer),
      clock_(clock),
      lookups_(repository, clock, options.lookup_workers) {}

void ExistenceService::ExistsAsync(ExistsQuery query, Callback done) {
  if (query.catalog.empty()) query.catalog = kDefaultCatalog;
  if (!query.consistency.NamesVersion()) query.consistency.version = 0;
  std::make_shared<Call>(*this, std::move(query), std::move(done))->Start();
}

}  // namespace artifact_bloom
