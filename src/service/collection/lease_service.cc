#include "src/service/collection/lease_service.h"

#include "src/service/admission.h"
#include "src/util/log.h"

namespace artifact_bloom {

template <typename Result, typename Work>
void LeaseService::Post(const Caller& caller, Job job, const std::string& catalog,
                        const CallLimits& limits, const Callback<Result>& done, const Work& work) {
  const std::string name = CatalogOrDefault(catalog);
  const bool is_uploaders = job != Job::kRevoke && job != Job::kList;
  const Role role = is_uploaders ? Role::kUpload : Role::kWrite;
  if (const Status allowed = CheckMayWrite(options_, caller, name, role); !allowed.ok())
    return done(allowed);
  (is_uploaders ? renewals_ : slow_work_)
      .Post(Cat(name, " ", int{std::to_underlying(job)}), [=, this] {
        const Status is_wanted = limits.Check(clock_.Now());
        is_wanted.ok() ? done(work(name)) : done(is_wanted);
      });
}

// Only opening counts against the rate limit. A holder that is over it must still renew and close.
void LeaseService::Open(const Caller& caller, const OpenLeaseCommand& command,
                        const CallLimits& limits, const Callback<OpenedLease>& done) {
  if (const Status charged = caller.Charge(1); !charged.ok()) return done(charged);
  const RandomId id = command.id.value_or(NewRandomId());
  const auto open = [=, this](const std::string& catalog) {
    return store_->Open({{catalog, id}, command.holder, command.ttl, options_.max_lease_life},
                        limits);
  };
  // The version is read only after the lease is committed (rule 1 of docs/collection.md). So a
  // collector that has not seen the lease made its retirements before that version. The `latest`
  // read also brings this server's snapshot up to it.
  const auto read_version = [=, this](const StatusOr<LeaseGrant>& grant) {
    if (!grant.ok()) return done(grant.status());
    existence_.ExistsAsync(Caller(),
                           {.catalog = command.catalog,
                            .consistency = {Consistency::Mode::kLatest},
                            .limits = limits,
                            .catalog_identity = grant->catalog_identity,
                            .opens_lease = true},
                           [=](const StatusOr<Answers>& head) {
                             head.ok() ? done(OpenedLease{id, head->revision, *grant})
                                       : done(head.status());
                           });
  };
  Post<LeaseGrant>(caller, Job::kOpen, command.catalog, limits, read_version, open);
}

void LeaseService::Renew(const Caller& caller, const LeaseName& lease, const CallLimits& limits,
                         const Callback<LeaseGrant>& done) {
  Post(
      caller, Job::kRenewOrClose, lease.catalog, limits, done,
      [=, this](const std::string& catalog) { return store_->Renew({catalog, lease.id}, limits); });
}

void LeaseService::Reserve(const Caller& caller, const LeaseName& lease, Subjects digests,
                           const CallLimits& limits, const Callback<Reservation>& done) {
  if (digests.has_keys()) return done(InvalidArgument("only digests can be reserved, and no keys"));
  const auto asked = std::make_shared<Subjects>(std::move(digests));
  WithCatalog(registry_, caller, lease.catalog, Role::kUpload, done, [=, this](const auto& found) {
    const Algorithm algorithm = found->algorithm();
    Status allowed = caller.Charge(asked->size(algorithm));
    if (allowed.ok()) allowed = asked->Resolve(algorithm, found->normalization());
    if (!allowed.ok()) return done(allowed);
    Post(caller, Job::kReserve, lease.catalog, limits, done, [=, this](const std::string& catalog) {
      StatusOr<Reservation> reservation =
          store_->Reserve({catalog, lease.id}, asked->digests(), limits);
      if (reservation.ok()) reservation->algorithm = algorithm;
      return reservation;
    });
  });
}

void LeaseService::Close(const Caller& caller, const LeaseName& lease,
                         const std::optional<Revision>& seen, const CallLimits& limits,
                         const Callback<std::monostate>& done) {
  Post(caller, Job::kRenewOrClose, lease.catalog, limits, done,
       [=, this](const std::string& catalog) -> StatusOr<std::monostate> {
         AB_RETURN_IF_ERROR(store_->Close({catalog, lease.id}, seen, limits));
         return std::monostate();
       });
}

void LeaseService::Revoke(const Caller& caller, const std::string& catalog,
                          const std::optional<RandomId>& id, const CallLimits& limits,
                          const Callback<Revocation>& done) {
  Post(caller, Job::kRevoke, catalog, limits, done, [=, this](const std::string& name) {
    StatusOr<Revocation> revoked = store_->Revoke(name, id, limits);
    if (revoked.ok())
      LogInfo("catalog ", name, ": revoked ", id ? "lease " + ToHex(*id) : "every lease and run");
    return revoked;
  });
}

void LeaseService::List(const Caller& caller, const std::string& catalog, const CallLimits& limits,
                        const Callback<OpenLeases>& done) {
  Post(caller, Job::kList, catalog, limits, done,
       [=, this](const std::string& name) { return store_->List(name, limits); });
}

}  // namespace artifact_bloom
