#pragma once

#include <cerrno>
#include <cstdint>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/util/text.h"

#define AB_RETURN_IF_ERROR(...)                                                    \
  do {                                                                             \
    if (absl::Status ab_status = (__VA_ARGS__); !ab_status.ok()) return ab_status; \
  } while (false)

#define AB_JOIN_NOW(a, b) a##b
#define AB_JOIN(a, b) AB_JOIN_NOW(a, b)
#define AB_ASSIGN_OR_RETURN_AS(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result.ok()) return result.status();         \
  target = *std::move(result)
#define AB_ASSIGN_OR_RETURN(target, ...) \
  AB_ASSIGN_OR_RETURN_AS(AB_JOIN(ab_result, __LINE__), target, __VA_ARGS__)

namespace artifact_bloom {

using absl::OkStatus;
using absl::Status;
using absl::StatusOr;

// Makes an error of one code from the pieces of its message: InvalidArgument("line ", 3).
struct ErrorKind {
  absl::StatusCode code;

  template <typename... Pieces>
  Status operator()(const Pieces&... pieces) const {
    return Status(code, Cat(pieces...));
  }
};

// NOLINTBEGIN(readability-identifier-naming): these read as functions.
inline constexpr ErrorKind Aborted{absl::StatusCode::kAborted};
inline constexpr ErrorKind Cancelled{absl::StatusCode::kCancelled};
inline constexpr ErrorKind DataLoss{absl::StatusCode::kDataLoss};
inline constexpr ErrorKind DeadlineExceeded{absl::StatusCode::kDeadlineExceeded};
inline constexpr ErrorKind FailedPrecondition{absl::StatusCode::kFailedPrecondition};
inline constexpr ErrorKind Internal{absl::StatusCode::kInternal};
inline constexpr ErrorKind InvalidArgument{absl::StatusCode::kInvalidArgument};
inline constexpr ErrorKind NotFound{absl::StatusCode::kNotFound};
inline constexpr ErrorKind OutOfRange{absl::StatusCode::kOutOfRange};
inline constexpr ErrorKind PermissionDenied{absl::StatusCode::kPermissionDenied};
inline constexpr ErrorKind ResourceExhausted{absl::StatusCode::kResourceExhausted};
inline constexpr ErrorKind Unauthenticated{absl::StatusCode::kUnauthenticated};
inline constexpr ErrorKind Unavailable{absl::StatusCode::kUnavailable};
// NOLINTEND(readability-identifier-naming)

// Extra detail on an error, for code that must tell apart errors with the same status code. Because
// attaches one, and HasCause tests for it.
enum class Cause : uint8_t {
  // ABORTED: the database does not have a revision, as after a restore, a failover or pruning.
  kLostHistory,
  // RESOURCE_EXHAUSTED: there are more changes than the caller would follow.
  kTooManyChanges,
  // FAILED_PRECONDITION: an attachment's expressions do not describe its table.
  kExpressionsUnfit,
  // The transaction gave up waiting for a lock, and changed nothing.
  kLocked,
  // The statement passed its timeout, and changed nothing.
  kTookTooLong,
  // A replica does not have the version that was asked for yet.
  kReplicaBehind,
  // The database lacks the schema, or one of its functions.
  kNoSchema,
  // UNAVAILABLE: the catalog was dropped, and another one has its name now.
  kRemade,
  // The request is beyond a limit on its size, so that sending it again cannot help.
  kTooLarge,
  // With any code: the failure came during the commit, or after it.
  kMayHaveCommitted,
  // ABORTED: a lease or a collector's run has ended, so its work must start again.
  kLeaseLost,
  // UNAVAILABLE: the database's disk is full.
  kDiskFull,
  // DATA_LOSS: a catalog's rows are not as many as its head says.
  kMiscounted,
  // FAILED_PRECONDITION: a folder or a bucket is gone, or lacks more blobs than a sync may remove.
  kBlobsMissing,
};

Status Because(Cause cause, Status status);
bool HasCause(const Status& status, Cause cause);
// Replaces the message of an error, and keeps its code and its cause.
Status WithMessage(const Status& status, const std::string& message);

// Puts "context: " before the message of an error, and passes OK through.
template <typename... Pieces>
Status WithContext(const Status& status, const Pieces&... context) {
  return status.ok() ? status : WithMessage(status, Cat(context..., ": ", status));
}

// The error in errno, as NOT_FOUND for a missing file and FAILED_PRECONDITION otherwise.
template <typename... Pieces>
Status SystemError(const Pieces&... context) {
  const std::error_code error(errno, std::generic_category());
  return (error.value() == ENOENT ? NotFound : FailedPrecondition)(context..., ": ", error);
}

}  // namespace artifact_bloom
