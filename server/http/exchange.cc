#include "server/http/exchange.h"

#include <microhttpd.h>

#include <nlohmann/json.hpp>

namespace artifact_bloom {
namespace {

// Never 404, which says that a digest is absent.
unsigned HttpStatusOf(const Status& cause) {
  using enum absl::StatusCode;
  if (HasCause(cause, Cause::kTooLarge)) return MHD_HTTP_CONTENT_TOO_LARGE;
  if (HasCause(cause, Cause::kLeaseLost)) return MHD_HTTP_CONFLICT;
  switch (cause.code()) {
    case kInvalidArgument:
    case kNotFound:
      return MHD_HTTP_BAD_REQUEST;
    case kUnauthenticated:
      return MHD_HTTP_UNAUTHORIZED;
    case kPermissionDenied:
      return MHD_HTTP_FORBIDDEN;
    case kFailedPrecondition:
      return MHD_HTTP_CONFLICT;
    case kOutOfRange:
      return MHD_HTTP_GONE;
    case kResourceExhausted:
      return MHD_HTTP_TOO_MANY_REQUESTS;
    case kUnavailable:
    case kAborted:
    case kCancelled:
    case kDeadlineExceeded:
      return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
      return MHD_HTTP_INTERNAL_SERVER_ERROR;
  }
}

}  // namespace

void Exchange::Fail(const Status& cause, std::optional<unsigned> status) {
  const nlohmann::ordered_json body = {{"error", ToValidUtf8(Cat(cause))},
                                       {"code", absl::StatusCodeToString(cause.code())}};
  Reply(status.value_or(HttpStatusOf(cause)), body.dump());
}

}  // namespace artifact_bloom
