#pragma once

#include <string>

#include "postgres/client/session.h"
#include "postgres/schema/scripts.h"

namespace artifact_bloom {

// The options of `attach`: which table a catalog is to follow, and how to get digests from its
// rows.
struct AttachPlan {
  InitPlan init;
  // As it would be written in SQL.
  std::string table;
  std::string digest_sql;
  std::string where_sql = "true";
};

// What an attached catalog was last attached with.
StatusOr<AttachPlan> StoredPlan(Session& session, const std::string& catalog);

// Each checks its request against the database, changes nothing, and returns a whole script.
StatusOr<std::string> AttachScript(Session& session, const AttachPlan& plan);
StatusOr<std::string> DetachScript(Session& session, const std::string& catalog);

// Each runs the script above, and tries again for `lock_wait` while the table is in use.
Status Attach(Session& session, const AttachPlan& plan, Duration lock_wait);
Status Detach(Session& session, const std::string& catalog, Duration lock_wait);

}  // namespace artifact_bloom
