#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "src/access/caller.h"
#include "src/catalog/lister.h"
#include "src/service/request_budget.h"
#include "src/serving/registry.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What all exports and watches share.
struct ListingContext {
  Lister& lister;
  const Registry& registry;
  const Clock& clock;
  Executor& readers;
  // For the pages that wait for their clients.
  RequestBudget& budget;
  const std::atomic<bool>& is_closing;
};

// One caller's way through the pages of a catalog. Between calls it holds no thread and no
// connection. No call blocks; make the next one only after the callback of the one before, which
// may run on any thread.
class ListingSession {
 public:
  ListingSession(const ListingContext& context, Caller caller, PageRequest start, CallLimits limits)
      : context_(context),
        caller_(std::move(caller)),
        limits_(std::move(limits)),
        position_(std::move(start)) {}

  // Fails once the caller has gone, or its token is revoked.
  Status CheckWanted() const;

 protected:
  const ListingContext& context() const { return context_; }
  const CallLimits& limits() const { return limits_; }
  PageRequest& position() { return position_; }
  // Sizes the next page by the memory that is free.
  Status BeginPage();
  // Returns how long to pause after a page of so many digests, for the token's rate limit.
  Duration EndPage(uint64_t digests);
  Status RowsMismatch(uint64_t version) const;

 private:
  const ListingContext& context_;
  const Caller caller_;
  const CallLimits limits_;
  PageRequest position_;
  RequestBudget::Reservation page_memory_;
};

class ExportSession : public ListingSession, public std::enable_shared_from_this<ExportSession> {
 public:
  struct Page : LivePage {
    Revision revision;
    bool is_last = false;
    Duration pause{};
  };

  using ListingSession::ListingSession;

  void Next(std::function<void(const StatusOr<Page>&)> done);

 private:
  StatusOr<Page> Read();

  uint64_t delivered_ = 0;
};

class WatchSession : public ListingSession, public std::enable_shared_from_this<WatchSession> {
 public:
  struct Page {
    std::vector<VersionPart> parts;
    // Whether the last part leaves some of its version to the next page.
    bool is_cut = false;
    bool is_last = false;
    Duration pause{};
    // If set, there is no more to read until a stop is requested on it.
    std::optional<std::stop_token> news;
  };

  // Without `last_version`, it never ends.
  WatchSession(const ListingContext& context, Caller caller, PageRequest start, CallLimits limits,
               std::optional<uint64_t> last_version)
      : ListingSession(context, std::move(caller), std::move(start), std::move(limits)),
        last_version_(last_version) {}

  void Next(std::function<void(const StatusOr<Page>&)> done);
  // Ask now and then while waiting for news. Also fails once the server is shutting down.
  Status CheckOpen() const;

 private:
  StatusOr<Page> Read();
  Status MovePast(const VersionPart& part);

  const std::optional<uint64_t> last_version_;
  // The version that is partly delivered, and how many of its changes are.
  std::optional<Revision> cut_;
  uint64_t delivered_ = 0;
};

}  // namespace artifact_bloom
