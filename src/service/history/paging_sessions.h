#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "src/access/caller.h"
#include "src/catalog/history_reader.h"
#include "src/refresh/registry.h"
#include "src/service/history/recent_changes.h"
#include "src/service/request_budget.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What all exports and watches share.
struct PagingContext {
  HistoryReader& history_reader;
  const Registry& registry;
  const Clock& clock;
  KeyedQueue& readers;
  // For the pages that wait for their clients.
  RequestBudget& budget;
  const std::atomic<bool>& is_closing;
};

// What an export and a watch have in common: one caller's position among the pages. Between calls
// it holds no thread and no connection. No call blocks. Make the next one only after the callback
// of the one before, which may run on any thread.
class PagingSession {
 public:
  PagingSession(const PagingContext& context, Caller caller, Algorithm algorithm, PageRequest start,
                CallLimits limits)
      : context_(context),
        caller_(std::move(caller)),
        algorithm_(algorithm),
        limits_(std::move(limits)),
        position_(std::move(start)) {}

  Algorithm algorithm() const { return algorithm_; }
  // Fails once the caller has gone, or its token is revoked.
  Status CheckWanted() const;

 protected:
  const PagingContext& context() const { return context_; }
  const CallLimits& limits() const { return limits_; }
  PageRequest& position() { return position_; }
  // Sizes the next page by the memory that is free.
  Status BeginPage();
  // Returns how long to pause after a page of so many digests, for the token's rate limit.
  Duration EndPage(uint64_t digests);
  Status RowsMismatch(uint64_t version) const;

 private:
  const PagingContext& context_;
  const Caller caller_;
  const Algorithm algorithm_;
  const CallLimits limits_;
  PageRequest position_;
  RequestBudget::Reservation page_memory_;
};

// Reads the digests of one version, page by page.
class ExportSession : public PagingSession, public std::enable_shared_from_this<ExportSession> {
 public:
  struct Page : LivePage {
    Revision revision;
    bool is_last = false;
    Duration pause{};
  };

  using PagingSession::PagingSession;

  void Next(std::function<void(const StatusOr<Page>&)> done);

 private:
  StatusOr<Page> Read();

  uint64_t delivered_ = 0;
};

// Reads each version after a given one, page by page, and says when to wait for the next.
class WatchSession : public PagingSession, public std::enable_shared_from_this<WatchSession> {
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
  WatchSession(const PagingContext& context, Caller caller, Algorithm algorithm, PageRequest start,
               CallLimits limits, std::optional<uint64_t> last_version,
               std::shared_ptr<RecentChanges> recent)
      : PagingSession(context, std::move(caller), algorithm, std::move(start), std::move(limits)),
        last_version_(last_version),
        recent_(std::move(recent)) {}

  void Next(std::function<void(const StatusOr<Page>&)> done);
  // Ask now and then while waiting for news. Also fails once the server is shutting down.
  Status CheckOpen() const;

 private:
  StatusOr<Page> Read();
  StatusOr<std::vector<VersionPart>> ReadParts(const Coordinator::NewestHead& newest);
  Status MovePast(const VersionPart& part);

  const std::optional<uint64_t> last_version_;
  // Shared with the other watchers of the catalog.
  const std::shared_ptr<RecentChanges> recent_;
  const TimePoint began_ = context().clock.Now();
  bool has_read_ = false;
  // The version that is partly delivered, and how many of its changes are.
  std::optional<Revision> cut_;
  uint64_t delivered_ = 0;
};

}  // namespace artifact_bloom
