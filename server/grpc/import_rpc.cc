#include "server/grpc/import_rpc.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/calls/wire.h"

namespace artifact_bloom {
namespace {

StatusOr<ImportHeader> HeaderOf(const v1::ImportRequest& request) {
  if (!request.has_header()) return InvalidArgument("an import starts with a header");
  const v1::ImportHeader& wire = request.header();
  ImportHeader header{.catalog = wire.catalog(),
                      .dry_run = wire.dry_run(),
                      .force = wire.force(),
                      .in_parts = wire.in_parts()};
  if (wire.mode() == v1::IMPORT_MODE_REMOVE) {
    header.mode = ImportMode::kRemove;
  } else if (wire.mode() == v1::IMPORT_MODE_REPLACE) {
    header.mode = ImportMode::kReplace;
  } else if (wire.mode() != v1::IMPORT_MODE_ADD) {
    return InvalidArgument("the import's mode must be add, remove or replace");
  }
  AB_ASSIGN_OR_RETURN(header.write_id, OptionalIdFromBytes("write_id", wire.write_id()));
  AB_ASSIGN_OR_RETURN(header.catalog_identity,
                      OptionalIdFromBytes("catalog_identity", wire.catalog_identity()));
  if (wire.base_version() == 0 && wire.base_commit_id().empty() && !wire.has_base_repeat_count())
    return header;
  ReplaceBase& base = header.base.emplace(ReplaceBase{{wire.base_version()}});
  AB_ASSIGN_OR_RETURN(base.revision.commit_id, CommitIdFromBytes(wire.base_commit_id()));
  if (wire.has_base_repeat_count()) base.no_op_count = wire.base_repeat_count();
  return header;
}

class ImportRpc : public std::enable_shared_from_this<ImportRpc> {
 public:
  ImportRpc(std::shared_ptr<StreamCall> call, Duration idle_timeout)
      : call_(std::move(call)), idle_timeout_(idle_timeout) {}

  void Start(const Caller& caller, WriteService& service) {
    // No client has a reason to wait with its header.
    const Duration timeout = std::min<Duration>(idle_timeout_, 10s);
    call_->Read(request_, timeout,
                [self = shared_from_this(), caller, &service](const StatusOr<bool>& has_message) {
                  StatusOr<ImportHeader> header =
                      has_message.ok() ? HeaderOf(self->request_) : has_message.status();
                  if (!header.ok()) return self->call_->Finish(header.status());
                  self->write_id_ = self->request_.header().write_id();
                  service.BeginImport(caller, *std::move(header), self->call_->limits(),
                                      [self](const auto& session) {
                                        if (!session.ok())
                                          return self->call_->Finish(session.status());
                                        self->session_ = *session;
                                        self->ReadNext();
                                      });
                });
  }

 private:
  void ReadNext() {
    call_->Read(
        request_, idle_timeout_, [self = shared_from_this()](const StatusOr<bool>& has_message) {
          if (!has_message.ok()) return self->Abandon(has_message.status());
          // Leaves nothing allocated while the stream waits.
          v1::ImportRequest request;
          request.Swap(&self->request_);
          request.has_digests() ? self->Stage(*request.mutable_digests()) : self->Commit(request);
        });
  }

  void Stage(v1::DigestList& list) {
    StatusOr<Subjects> digests = TakeSubjects(list);
    call_->KeepMemoryFor(0);  // The session reserves its own.
    session_->Stage(std::move(digests),
                    [self = shared_from_this()](const StatusOr<Duration>& pause) {
                      if (!pause.ok()) return self->Abandon(pause.status());
                      self->call_->Pause(*pause, [self] { self->ReadNext(); });
                    });
  }

  void Commit(const v1::ImportRequest& last) {
    const auto count =
        last.has_commit() ? std::optional(last.commit().digest_count()) : std::nullopt;
    session_->Commit(count, [self = shared_from_this()](const StatusOr<WriteResult>& result) {
      if (!result.ok()) return self->call_->Finish(result.status());
      auto response = ResponseOf<v1::ImportResponse>(*result, self->write_id_);
      response.set_warning(result->warning);
      response.set_left_out(result->left_out);
      self->call_->Reply(response);
    });
  }

  void Abandon(const Status& cause) {
    session_->Abandon([self = shared_from_this(), cause] { self->call_->Finish(cause); });
  }

  const std::shared_ptr<StreamCall> call_;
  const Duration idle_timeout_;
  v1::ImportRequest request_;
  std::string write_id_;
  std::shared_ptr<ImportSession> session_;
};

}  // namespace

void ServeImport(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                 WriteService& service, Duration idle_timeout) {
  std::make_shared<ImportRpc>(call, idle_timeout)->Start(caller, service);
}

}  // namespace artifact_bloom
