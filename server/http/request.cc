#include "server/http/request.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "server/http/json_text.h"
#include "src/digest/digest.h"

namespace artifact_bloom {
namespace {

Status CheckBodySize(uint64_t bytes) {
  if (bytes <= kMaxMessageBytes) return OkStatus();
  return Because(Cause::kTooLarge, ResourceExhausted("the body has more than ",
                                                     HumanBytes(kMaxMessageBytes), "; split it"));
}

}  // namespace

using Phase = ConnectionTable::Phase;

int SocketOf(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

HttpServerRequest::HttpServerRequest(RequestContext& context, MHD_Connection* connection,
                                     const char* method, const char* target)
    : context_(context),
      connection_(connection),
      socket_(SocketOf(connection)),
      method_(method),
      path_(target) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!StartsWithIgnoringCase(target, scheme)) continue;
    path_.remove_prefix(scheme.size());
    authority_ = path_.substr(0, path_.find('/'));
    path_.remove_prefix(authority_.size());
  }
}

HttpServerRequest::~HttpServerRequest() {
  context_.connections.Enter(socket_, Phase::kIdle);
  if (is_in_progress_) --context_.in_progress;
}

MHD_Result HttpServerRequest::OnHead() {
  uint64_t length = 0;
  const bool has_body =
      Header(MHD_HTTP_HEADER_TRANSFER_ENCODING).has_value() ||
      (absl::SimpleAtoi(std::string(Header(MHD_HTTP_HEADER_CONTENT_LENGTH).value_or("")),
                        &length) &&
       length > 0);
  if (has_body) context_.connections.Enter(socket_, Phase::kReceiving);
  on_body_ = context_.on_head(*this);
  if (const Status fits = CheckBodySize(length); on_body_ && !fits.ok()) Fail(fits);
  // The library closes the connection after a reply that comes before the end of the request.
  if (status_ == 0 || !has_body) return MHD_YES;
  context_.sockets.Linger(socket_);
  return SendReply();
}

// The library cannot reply in the middle of a body, so after a refusal the rest is dropped.
MHD_Result HttpServerRequest::OnBodyPart(std::string_view part) {
  received_ += part.size();
  if (status_ != 0) return received_ <= 4 * kMaxMessageBytes ? MHD_YES : MHD_NO;
  Status taken = CheckBodySize(received_);
  // A string grows by doubling.
  if (taken.ok()) taken = Reserve(2 * received_);
  if (taken.ok()) {
    body_ += part;
  } else {
    std::string().swap(body_);
    memory_.reset();
    Fail(taken);
  }
  return MHD_YES;
}

MHD_Result HttpServerRequest::OnEnd() {
  if (!std::exchange(is_in_progress_, true)) {
    ++context_.in_progress;
    if (status_ == 0) {
      ++context_.unanswered;
      const Status begun =
          context_.is_draining ? Unavailable("the server is shutting down") : on_body_(*this);
      if (!begun.ok()) Fail(begun);
    }
  }
  MutexLock lock(context_.hand_over);
  if (status_ == 0) {
    is_suspended_ = true;
    context_.connections.Enter(socket_, Phase::kServing);
    context_.sockets.Watch(socket_, departure_, is_write_);
    MHD_suspend_connection(connection_);
    return MHD_YES;
  }
  lock.Unlock();
  return SendReply();
}

void HttpServerRequest::Reply(unsigned status, std::string json) {
  // The library takes a copy. The reply to a POST is sent in any case, since it may tell of a
  // commit.
  const Status reserved = context_.budget.ReserveForReply(memory_, 2 * json.size(), share_);
  if (!reserved.ok() && method_ != "POST") return Fail(reserved);
  // Once the connection is resumed, this object may be gone.
  RequestContext& context = context_;
  const MutexLock lock(context.hand_over);
  status_ = status;
  reply_ = std::move(json);
  const bool is_counted = is_in_progress_;
  if (is_suspended_) {
    context.sockets.Unwatch(socket_);
    MHD_resume_connection(connection_);
  }
  if (is_counted) --context.unanswered;
}

Exchange::Parameters HttpServerRequest::parameters() const {
  const auto add = [](void* all, MHD_ValueKind /*kind*/, const char* name, size_t name_size,
                      const char* value, size_t value_size) {
    static_cast<Parameters*>(all)->emplace_back(
        std::string(name, name_size), value == nullptr ? "" : std::string(value, value_size));
    return MHD_YES;
  };
  Parameters all;
  MHD_get_connection_values_n(connection_, MHD_GET_ARGUMENT_KIND, add, &all);
  return all;
}

std::optional<std::string_view> HttpServerRequest::Header(const char* name) const {
  if (!authority_.empty() && IsIgnoringCase(name, "host")) return authority_;
  const char* value = MHD_lookup_connection_value(connection_, MHD_HEADER_KIND, name);
  return value == nullptr ? std::nullopt : std::optional(Trim(value));
}

void HttpServerRequest::Attribute(const Caller& caller) {
  share_ = caller.memory_share();
  context_.connections.Attribute(socket_, caller.number());
}

StatusOr<std::string> HttpServerRequest::TakeJson() {
  AB_RETURN_IF_ERROR(Reserve(PrepareJsonText(body_)));
  return std::exchange(body_, {});
}

void HttpServerRequest::KeepMemoryFor(uint64_t digests) {
  RequestBudget::Shrink(memory_, RequestBudget::BytesToWaitWith(digests));
}

CallLimits HttpServerRequest::WriteLimits() {
  is_write_ = true;
  return {.stop = departure_.get_token(),
          .has_left = [socket = socket_] { return HasStoppedSending(socket); }};
}

Status HttpServerRequest::Reserve(uint64_t bytes) {
  memory_.reset();
  AB_ASSIGN_OR_RETURN(memory_, context_.budget.Reserve(bytes, share_));
  return OkStatus();
}

MHD_Result HttpServerRequest::SendReply() {
  context_.connections.Enter(socket_, Phase::kReplying);
  reply_ += '\n';
  MHD_Response* response =
      MHD_create_response_from_buffer(reply_.size(), reply_.data(), MHD_RESPMEM_MUST_COPY);
  const auto add = [&](const char* name, const char* value) {
    MHD_add_response_header(response, name, value);
  };
  add("Content-Type", "application/json");
  add("Cache-Control", "no-store");
  add("X-Content-Type-Options", "nosniff");
  add("Cross-Origin-Resource-Policy", "same-origin");
  if (status_ == MHD_HTTP_UNAUTHORIZED) add("WWW-Authenticate", "Bearer");
  if (status_ == MHD_HTTP_TOO_MANY_REQUESTS || status_ == MHD_HTTP_SERVICE_UNAVAILABLE)
    add("Retry-After", "1");
  for (const auto& [name, value] : headers_) add(name, value.c_str());
  if (context_.is_draining) add("Connection", "close");
  const MHD_Result queued = MHD_queue_response(connection_, status_, response);
  MHD_destroy_response(response);
  return queued;
}

}  // namespace artifact_bloom
