#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/access/caller.h"
#include "src/service/request_budget.h"
#include "src/util/time.h"

namespace artifact_bloom {

// One HTTP request and its reply. It is read on the listener's thread. Reply and Fail may come from
// any thread, and the exchange must not be touched afterwards.
class Exchange {
 public:
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  // The path and the parameters are decoded.
  virtual std::string_view method() const = 0;
  virtual std::string_view path() const = 0;
  virtual Parameters parameters() const = 0;
  virtual std::optional<std::string_view> Header(const char* name) const = 0;

  // Once the caller is known: the connection and the request's memory count as that caller's.
  virtual void Attribute(const Caller& caller) = 0;

  // Once the body is whole. Also reserves the memory that parsing it as JSON takes.
  virtual StatusOr<std::string> TakeJson() = 0;
  // Once it is translated: gives that memory back, apart from what waiting takes.
  virtual void KeepMemoryFor(uint64_t digests) = 0;
  // For a read. The stop token fires only when the connection is reset, since a client that has
  // closed just its own side may still be waiting for the reply.
  virtual CallLimits limits() const = 0;
  // For a write, which must not commit once the client has closed its side of the connection. The
  // client may have given up, and undone the write since (invariant 7).
  virtual CallLimits WriteLimits() = 0;

  // For the reply that follows.
  virtual void AddHeader(const char* name, std::string value) = 0;
  virtual void Reply(unsigned status, std::string json) = 0;
  // With the status that docs/api.md gives for the error, unless `status` is set.
  void Fail(const Status& cause, std::optional<unsigned> status = std::nullopt);

 protected:
  ~Exchange() = default;
};

// Runs once the body is whole. Unless it fails, it has replied or has arranged for a later reply.
using BodyHandler = std::function<Status(Exchange&)>;
// Runs before any of the body is received. Returns null if it has replied.
using HeadHandler = std::function<BodyHandler(Exchange&)>;

}  // namespace artifact_bloom
