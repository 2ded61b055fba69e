#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/lister.h"

namespace artifact_bloom {

class PostgresLister final : public Lister {
 public:
  explicit PostgresLister(Pool& primary) : pool_(primary) {}

  StatusOr<LivePage> ListLive(const PageRequest& request, const CallLimits& caller) override;
  StatusOr<std::vector<VersionPart>> ListChanges(const PageRequest& request,
                                                 const CallLimits& caller) override;

 private:
  StatusOr<Rows> ReadPage(const char* sql, const PageRequest& request, const CallLimits& caller);

  Pool& pool_;
};

}  // namespace artifact_bloom
