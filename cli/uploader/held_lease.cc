#include "cli/uploader/held_lease.h"

namespace artifact_bloom {

template <typename Request>
Request HeldLease::NewRequest() const {
  Request request;
  request.set_catalog(catalog_);
  request.set_lease_id(std::string(AsText(id_)));
  if constexpr (requires { request.seen_version(); }) {
    request.set_seen_version(seen_.version);
    request.set_seen_commit_id(std::string(AsText(seen_.commit_id)));
  }
  return request;
}

HeldLease::~HeldLease() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  client_
      .CallWithRetries(*stub_, &Stub::CloseLease, NewRequest<v1::CloseLeaseRequest>(),
                       {.give_up_after = 2s, .is_quick = true})
      .status()
      .IgnoreError();
}

Status HeldLease::Open(Duration ttl, const std::string& holder) {
  auto request = NewRequest<v1::OpenLeaseRequest>();
  request.set_ttl_seconds(ToSeconds(ttl));
  request.set_holder(holder);
  AB_ASSIGN_OR_RETURN(
      const v1::OpenLeaseResponse opened,
      client_.CallWithRetries(*stub_, &Stub::OpenLease, request, {.is_quick = true}));
  catalog_identity_ = opened.catalog_identity();
  renewer_ = std::jthread([this, ttl, renewal = NewRequest<v1::RenewLeaseRequest>()](
                              const std::stop_token& stop) {
    // After a failure the next renewal may still be in time, and if not, the next call says so.
    while (SleepFor(ttl / 4, stop)) {
      client_
          .CallWithRetries(*stub_, &Stub::RenewLease, renewal,
                           {.give_up_after = std::min<Duration>(ttl / 4, 10s), .is_quick = true})
          .status()
          .IgnoreError();
    }
  });
  return NoteSeen(opened.catalog_version(), opened.commit_id());
}

StatusOr<std::vector<Digest>> HeldLease::Missing(std::span<const Digest> digests) {
  v1::BatchExistsRequest request;
  request.set_catalog(catalog_);
  request.set_catalog_identity(catalog_identity_);
  request.mutable_consistency()->set_at_least_version(seen_.version);
  request.mutable_consistency()->set_commit_id(std::string(AsText(seen_.commit_id)));
  request.mutable_consistency()->set_leased(true);
  Pack(digests, algorithm_, *request.mutable_digests());
  v1::ExistenceService::Stub reads(client_.channel());
  AB_ASSIGN_OR_RETURN(const v1::BatchExistsResponse answers,
                      client_.CallWithRetries(reads, &v1::ExistenceService::Stub::BatchExists,
                                              request, {.is_quick = true}));
  if (std::cmp_not_equal(answers.exists_size(), digests.size()))
    return Internal("the server's answer has the wrong length");
  AB_RETURN_IF_ERROR(NoteSeen(answers.catalog_version(), answers.commit_id()));
  std::vector<Digest> missing;
  for (int i = 0; i < answers.exists_size(); ++i) {
    if (!answers.exists(i)) missing.push_back(digests[i]);
  }
  return missing;
}

StatusOr<HeldLease::LeftOut> HeldLease::Add(std::span<const Digest> digests,
                                            std::span<const Digest> put_again) {
  auto request = NewRequest<v1::AddUnderLeaseRequest>();
  Pack(digests, algorithm_, *request.mutable_digests());
  Pack(put_again, algorithm_, *request.mutable_put_again());
  request.set_write_id(std::string(AsText(NewRandomId())));
  AB_ASSIGN_OR_RETURN(const v1::AddUnderLeaseResponse reply,
                      client_.CallWithRetries(*stub_, &Stub::AddUnderLease, request, {}));
  AB_RETURN_IF_ERROR(NoteSeen(reply.catalog_version(), reply.commit_id()));
  return LeftOut{algorithm_.Unpack(reply.put_again().packed()),
                 algorithm_.Unpack(reply.claimed().packed())};
}

Status HeldLease::Close() {
  renewer_ = {};
  return client_
      .CallWithRetries(*stub_, &Stub::CloseLease, NewRequest<v1::CloseLeaseRequest>(),
                       {.is_quick = true})
      .status();
}

Status HeldLease::NoteSeen(uint64_t version, const std::string& commit_id) {
  AB_ASSIGN_OR_RETURN(const CommitId id, CommitIdFromBytes(commit_id));
  if (version >= seen_.version) seen_ = {version, id};
  return OkStatus();
}

}  // namespace artifact_bloom
