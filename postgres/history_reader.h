#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/history_reader.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/pages.sql, and read_log. Thread-safe.
class PostgresHistoryReader final : public HistoryReader {
 public:
  explicit PostgresHistoryReader(Pool& primary) : pool_(primary) {}

  StatusOr<LivePage> ListLive(const PageRequest& request, const CallLimits& caller) override;
  StatusOr<std::vector<VersionPart>> ListChanges(const PageRequest& request,
                                                 const CallLimits& caller) override;
  StatusOr<std::vector<LogEntry>> ReadLog(const std::string& catalog, uint64_t below, uint64_t most,
                                          const CallLimits& caller) override;

 private:
  StatusOr<Rows> ReadPage(const char* sql, const PageRequest& request, const CallLimits& caller);

  Pool& pool_;
};

}  // namespace artifact_bloom
