#include "src/service/listing_service.h"

namespace artifact_bloom {

// Here and below, a read of no digests settles the version by the rules of every other read.
void ListingService::BeginExport(const Caller& caller, ExistsQuery query,
                                 const Callback<ExportSession>& done) {
  query.catalog = CatalogOrDefault(query.catalog);
  if (const Status permitted = caller.Permit(query.catalog, Role::kWrite); !permitted.ok())
    return done(permitted);
  existence_.ExistsAsync(caller, query, [=, this](const StatusOr<Answers>& read) {
    if (!read.ok()) return done(read.status());
    done(std::make_shared<ExportSession>(context_, caller,
                                         PageRequest{query.catalog, read->revision}, query.limits));
  });
}

void ListingService::BeginWatch(const Caller& caller, WatchQuery query,
                                const Callback<WatchSession>& done) {
  query.catalog = CatalogOrDefault(query.catalog);
  if (const Status permitted = caller.Permit(query.catalog, Role::kWrite); !permitted.ok())
    return done(permitted);
  existence_.ExistsAsync(
      caller,
      {.catalog = query.catalog,
       .consistency = {Consistency::Mode::kLatest},
       .limits = query.limits},
      [=, this](const StatusOr<Answers>& head) {
        if (!head.ok()) return done(head.status());
        ResumeWatch(caller, query,
                    query.stop_at_head ? std::optional(head->revision.version) : std::nullopt,
                    done);
      });
}

void ListingService::ResumeWatch(const Caller& caller, const WatchQuery& query,
                                 std::optional<uint64_t> last_version,
                                 const Callback<WatchSession>& done) {
  const Consistency since{Consistency::Mode::kAtVersion, query.since_version,
                          query.since_commit_id};
  // The caller has paid for the call already.
  existence_.ExistsAsync(Caller(),
                         {.catalog = query.catalog, .consistency = since, .limits = query.limits},
                         [=, this](const StatusOr<Answers>& start) {
                           if (!start.ok()) return done(start.status());
                           done(std::make_shared<WatchSession>(
                               context_, caller, PageRequest{query.catalog, start->revision},
                               query.limits, last_version));
                         });
}

}  // namespace artifact_bloom
