#include "artifact_bloom/v1/lease.pb.h"
#include "server/calls/call.h"
#include "server/calls/wire.h"

namespace artifact_bloom {
namespace {

template <typename Request>
StatusOr<LeaseName> LeaseNameOf(const Request& request) {
  AB_ASSIGN_OR_RETURN(const RandomId id, IdFromBytes("lease_id", request.lease_id()));
  return LeaseName{request.catalog(), id};
}

template <typename Request>
StatusOr<std::optional<Revision>> SeenRevisionIfAny(const Request& request) {
  if (request.seen_version() == 0 && request.seen_commit_id().empty()) return std::nullopt;
  return SeenRevision(request);
}

template <typename Response>
Response ResponseWith(const LeaseGrant& grant) {
  Response response;
  response.set_expires_in_seconds(ToSeconds(grant.expires_in));
  return response;
}

Status OpenLease(const MessageCall::Context& call, v1::OpenLeaseRequest& request) {
  OpenLeaseCommand command{.catalog = request.catalog()};
  AB_ASSIGN_OR_RETURN(command.id, OptionalIdFromBytes("lease_id", request.lease_id()));
  AB_ASSIGN_OR_RETURN(command.holder, HolderOf(request.holder()));
  AB_ASSIGN_OR_RETURN(command.ttl, TtlOf(request.ttl_seconds(), 1min));
  const auto respond = [](const OpenedLease& lease) {
    auto response = ResponseWith<v1::OpenLeaseResponse>(lease.grant);
    response.set_lease_id(std::string(AsText(lease.id)));
    response.set_catalog_identity(std::string(AsText(lease.grant.catalog_identity)));
    SetRevision(lease.revision, response);
    return response;
  };
  call.services.leases().Open(call.caller, command, call.limits, ReplyWith(call, respond));
  return OkStatus();
}

Status RenewLease(const MessageCall::Context& call, v1::RenewLeaseRequest& request) {
  AB_ASSIGN_OR_RETURN(const LeaseName lease, LeaseNameOf(request));
  call.services.leases().Renew(call.caller, lease, call.limits,
                               ReplyWith(call, ResponseWith<v1::RenewLeaseResponse>));
  return OkStatus();
}

Status ReserveUnderLease(const MessageCall::Context& call, v1::ReserveUnderLeaseRequest& request) {
  AB_ASSIGN_OR_RETURN(const LeaseName lease, LeaseNameOf(request));
  AB_ASSIGN_OR_RETURN(Subjects digests, TakeSubjects(*request.mutable_digests()));
  const auto respond = [](const Reservation& reservation) {
    v1::ReserveUnderLeaseResponse response;
    SetPacked(reservation.claimed, reservation.algorithm, *response.mutable_claimed());
    response.set_stamp(reservation.stamp);
    return response;
  };
  call.services.leases().Reserve(call.caller, lease, std::move(digests), call.limits,
                                 ReplyWith(call, respond));
  return OkStatus();
}

Status AddUnderLease(const MessageCall::Context& call, v1::AddUnderLeaseRequest& request) {
  AB_ASSIGN_OR_RETURN(const LeaseName lease, LeaseNameOf(request));
  AB_ASSIGN_OR_RETURN(const auto seen, SeenRevisionIfAny(request));
  UpdateCommand command{.catalog = lease.catalog,
                        .limits = call.limits,
                        .lease = UnderLease{lease.id, request.stamp(), seen}};
  AB_ASSIGN_OR_RETURN(command.add, TakeSubjects(*request.mutable_digests()));
  AB_ASSIGN_OR_RETURN(command.put_again, TakeSubjects(*request.mutable_put_again()));
  AB_ASSIGN_OR_RETURN(command.write_id, OptionalIdFromBytes("write_id", request.write_id()));
  const auto respond = [write_id = request.write_id()](const WriteResult& result) {
    v1::AddUnderLeaseResponse response;
    SetRevision(result.revision, response);
    response.set_added(result.added);
    SetPacked(result.put_again, result.algorithm, *response.mutable_put_again());
    SetPacked(result.claimed, result.algorithm, *response.mutable_claimed());
    response.set_stamp(result.stamp);
    response.set_write_id(write_id);
    return response;
  };
  call.services.writes().Update(call.caller, std::move(command), ReplyWith(call, respond));
  return OkStatus();
}

Status CloseLease(const MessageCall::Context& call, v1::CloseLeaseRequest& request) {
  AB_ASSIGN_OR_RETURN(const LeaseName lease, LeaseNameOf(request));
  AB_ASSIGN_OR_RETURN(const auto seen, SeenRevisionIfAny(request));
  call.services.leases().Close(
      call.caller, lease, seen, call.limits,
      ReplyWith(call, [](std::monostate /*held*/) { return v1::CloseLeaseResponse(); }));
  return OkStatus();
}

Status ListLeases(const MessageCall::Context& call, v1::ListLeasesRequest& request) {
  const auto respond = [](const OpenLeases& leases) {
    v1::ListLeasesResponse response;
    response.set_open_count(leases.count);
    for (const OpenLeases::Entry& entry : leases.oldest) {
      v1::LeaseInfo& lease = *response.add_leases();
      lease.set_lease_id(std::string(AsText(entry.id)));
      lease.set_holder(ToValidUtf8(entry.holder));
      lease.set_age_seconds(ToSeconds(entry.age));
      lease.set_expires_in_seconds(ToSeconds(entry.expires_in));
    }
    return response;
  };
  call.services.leases().List(call.caller, request.catalog(), call.limits,
                              ReplyWith(call, respond));
  return OkStatus();
}

Status RevokeLeases(const MessageCall::Context& call, v1::RevokeLeasesRequest& request) {
  AB_ASSIGN_OR_RETURN(const auto id, OptionalIdFromBytes("lease_id", request.lease_id()));
  if (id.has_value() == request.all()) return InvalidArgument("set either lease_id or all");
  const auto respond = [](const Revocation& revocation) {
    v1::RevokeLeasesResponse response;
    response.set_revoked(revocation.leases);
    response.set_stopped_collector(revocation.has_stopped_collector);
    return response;
  };
  call.services.leases().Revoke(call.caller, request.catalog(), id, call.limits,
                                ReplyWith(call, respond));
  return OkStatus();
}

}  // namespace

std::vector<MessageCall> LeaseCalls() {
  constexpr const char* kService = "artifact_bloom.v1.LeaseService";
  return {
      MakeCall<v1::OpenLeaseRequest>(kService, "OpenLease", "POST", "leases/open", Role::kUpload,
                                     OpenLease),
      MakeCall<v1::RenewLeaseRequest>(kService, "RenewLease", "POST", "leases/renew", Role::kUpload,
                                      RenewLease),
      MakeCall<v1::ReserveUnderLeaseRequest>(kService, "ReserveUnderLease", "POST",
                                             "leases/reserve", Role::kUpload, ReserveUnderLease),
      MakeCall<v1::AddUnderLeaseRequest>(kService, "AddUnderLease", "POST", "leases/add",
                                         Role::kUpload, AddUnderLease),
      MakeCall<v1::CloseLeaseRequest>(kService, "CloseLease", "POST", "leases/close", Role::kUpload,
                                      CloseLease),
      MakeCall<v1::ListLeasesRequest>(kService, "ListLeases", "GET", "leases", Role::kWrite,
                                      ListLeases),
      MakeCall<v1::RevokeLeasesRequest>(kService, "RevokeLeases", "POST", "leases/revoke",
                                        Role::kWrite, RevokeLeases)};
}

}  // namespace artifact_bloom
