#include "server/grpc/history_rpcs.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/calls/wire.h"
#include "server/grpc/catalog_methods.h"

namespace artifact_bloom {
namespace {

// Sends a message, and goes on unless the client has gone.
void Send(const SharedCall& call, const google::protobuf::Message& message,
          std::function<void()> then) {
  call->Write(message, [call, then = std::move(then)](bool is_open) {
    is_open ? then() : call->Finish(Cancelled("the client has gone"));
  });
}

void SendExport(const SharedCall& call, const std::shared_ptr<ExportSession>& session) {
  session->Next([call, session](const StatusOr<ExportSession::Page>& page) {
    if (!page.ok()) return call->Finish(page.status());
    v1::ExportResponse response;
    SetRevision(page->revision, response);
    response.set_digest_count(page->live_count);
    SetPacked(page->digests, session->algorithm(), response);
    if (page->is_last) return call->Reply(response);
    Send(call, response, [call, session, pause = page->pause] {
      call->Pause(pause, [call, session] { SendExport(call, session); });
    });
  });
}

Status BeginExport(const SharedCall& call, const Caller& caller, const v1::ExportRequest& request,
                   HistoryService& service) {
  ExistsQuery query{.catalog = request.catalog(),
                    .consistency = {Consistency::Mode::kLatest},
                    .limits = call->limits()};
  AB_ASSIGN_OR_RETURN(query.catalog_identity,
                      OptionalIdFromBytes("catalog_identity", request.catalog_identity()));
  if (request.has_consistency()) {
    AB_ASSIGN_OR_RETURN(query.consistency, ConsistencyOf(request.consistency()));
  }
  service.BeginExport(caller, std::move(query), [call](const auto& session) {
    session.ok() ? SendExport(call, *session) : call->Finish(session.status());
  });
  return OkStatus();
}

class WatchRpc : public std::enable_shared_from_this<WatchRpc> {
 public:
  WatchRpc(SharedCall call, std::shared_ptr<WatchSession> session)
      : call_(std::move(call)), session_(std::move(session)) {}

  void ReadPage() {
    session_->Next([self = shared_from_this()](const StatusOr<WatchSession::Page>& page) {
      if (!page.ok()) return self->call_->Finish(page.status());
      self->page_ = *page;
      self->SendPart(0);
    });
  }

 private:
  void SendPart(size_t index) {
    if (index == page_.parts.size()) return EndPage();
    const VersionPart& part = page_.parts[index];
    v1::WatchResponse response;
    SetRevision(part.revision, response);
    SetAlgorithm(session_->algorithm(), response);
    response.set_added(session_->algorithm().Pack(part.added));
    response.set_removed(session_->algorithm().Pack(part.removed));
    response.set_continues(page_.is_cut && index + 1 == page_.parts.size());
    Send(call_, response, [self = shared_from_this(), index] { self->SendPart(index + 1); });
  }

  void EndPage() {
    if (page_.is_last) return call_->Finish(OkStatus());
    page_.parts.clear();
    call_->Pause(page_.pause, [self = shared_from_this()] { self->AwaitNews(); });
  }

  void AwaitNews() {
    constexpr Duration kCheckInterval = 500ms;
    if (!page_.news || page_.news->stop_requested()) return ReadPage();
    const std::stop_token news = *page_.news;
    if (const Status open = session_->CheckOpen(); !open.ok()) return call_->Finish(open);
    call_->Pause(kCheckInterval, [self = shared_from_this()] { self->AwaitNews(); }, news);
  }

  const SharedCall call_;
  const std::shared_ptr<WatchSession> session_;
  WatchSession::Page page_;
};

Status BeginWatch(const SharedCall& call, const Caller& caller, const v1::WatchRequest& request,
                  HistoryService& service) {
  WatchQuery query{.catalog = request.catalog(),
                   .since_version = request.since_version(),
                   .stop_at_head = request.stop_at_head(),
                   .limits = call->limits()};
  if (!request.since_commit_id().empty()) {
    AB_ASSIGN_OR_RETURN(query.since_commit_id, CommitIdFromBytes(request.since_commit_id()));
  }
  service.BeginWatch(caller, std::move(query), [call](const auto& session) {
    session.ok() ? std::make_shared<WatchRpc>(call, *session)->ReadPage()
                 : call->Finish(session.status());
  });
  return OkStatus();
}

v1::LogResponse LogResponseOf(const std::vector<LogEntry>& entries) {
  v1::LogResponse response;
  for (const LogEntry& entry : entries) {
    v1::LogEntry& wire = *response.add_entries();
    wire.set_dropped(!entry.revision);
    if (entry.revision) SetRevision(*entry.revision, wire);
    wire.set_time(entry.made_at_unix_s);
    wire.set_digest_count(entry.live_count);
    if (entry.added) wire.set_added(*entry.added);
    if (entry.removed) wire.set_removed(*entry.removed);
    wire.set_origin(ToValidUtf8(entry.origin));
  }
  return response;
}

}  // namespace

void AddHistoryRpcs(Dispatcher& dispatcher, HistoryService& service) {
  AddStreamingMethod(dispatcher, "Export", service, BeginExport);
  AddStreamingMethod(dispatcher, "Watch", service, BeginWatch);
  const auto read_log = [&service](const Caller& caller, const v1::LogRequest& request,
                                   UnaryCall& call, const auto& done) {
    constexpr uint32_t kMostVersions = 1000;
    service.ReadLog(caller, request.catalog(),
                    request.has_below_version() ? request.below_version() : UINT64_MAX,
                    request.limit() == 0 ? kMostVersions : std::min(request.limit(), kMostVersions),
                    call.limits(), done);
  };
  AddCatalogMethod<v1::LogRequest>(dispatcher, "Log", read_log, LogResponseOf);
}

}  // namespace artifact_bloom
