#include "server/http/request.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "src/digest/digest.h"

namespace artifact_bloom {
namespace {

Status CheckBodySize(uint64_t bytes) {
  if (bytes <= kMaxMessageBytes) return OkStatus();
  return Because(Cause::kTooLarge, ResourceExhausted("the body has more than ",
                                                     HumanBytes(kMaxMessageBytes), "; split it"));
}

}  // namespace

HttpServerRequest::~HttpServerRequest() {
  if (is_in_progress_) --context_.in_progress;
}

MHD_Result HttpServerRequest::OnHead() {
  uint64_t length = 0;
  const bool has_body =
      Header(MHD_HTTP_HEADER_TRANSFER_ENCODING).has_value() ||
      (absl::SimpleAtoi(std::string(Header(MHD_HTTP_HEADER_CONTENT_LENGTH).value_or("")),
                        &length) &&
       length > 0);
  on_body_ = context_.on_head(*this);
  if (const Status fits = CheckBodySize(length); on_body_ && !fits.ok()) Fail(fits);
  // The library closes the connection after a reply that comes before the end of the request.
  if (status_ == 0 || !has_body) return MHD_YES;
  context_.sockets.Linger(socket());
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
  std::unique_lock lock(context_.hand_over);
  if (status_ == 0) {
    is_suspended_ = true;
    context_.sockets.Watch(socket(), departure_);
    MHD_suspend_connection(connection_);
    return MHD_YES;
  }
  lock.unlock();
  return SendReply();
}

void HttpServerRequest::Reply(unsigned status, std::string json) {
  // Once the connection is resumed, this object may be gone.
  RequestContext& context = context_;
  const std::lock_guard lock(context.hand_over);
  status_ = status;
  reply_ = std::move(json);
  const bool is_counted = is_in_progress_;
  if (is_suspended_) {
    context.sockets.Unwatch(socket());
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
  const char* value = MHD_lookup_connection_value(connection_, MHD_HEADER_KIND, name);
  return value == nullptr ? std::nullopt : std::optional(Trim(value));
}

StatusOr<std::string> HttpServerRequest::TakeJson() {
  // Every value comes after one of these, and takes at most this much besides its text.
  constexpr uint64_t kBytesPerValue = 128;
  const uint64_t values =
      std::ranges::count_if(body_, [](char c) { return c == ',' || c == '[' || c == ':'; });
  AB_RETURN_IF_ERROR(Reserve((3 * body_.size()) + (values * kBytesPerValue)));
  return std::exchange(body_, {});
}

void HttpServerRequest::KeepMemoryFor(uint64_t digests) {
  RequestBudget::Shrink(memory_, RequestBudget::BytesToWaitWith(digests));
}

int HttpServerRequest::socket() const {
  return MHD_get_connection_info(connection_, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

Status HttpServerRequest::Reserve(uint64_t bytes) {
  memory_.reset();
  AB_ASSIGN_OR_RETURN(memory_, context_.budget.Reserve(bytes));
  return OkStatus();
}

MHD_Result HttpServerRequest::SendReply() {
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
  if (context_.is_draining) add("Connection", "close");
  const MHD_Result queued = MHD_queue_response(connection_, status_, response);
  MHD_destroy_response(response);
  return queued;
}

}  // namespace artifact_bloom
