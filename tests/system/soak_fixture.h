#pragma once

#include "tests/harness/backup_soak.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {

inline void ExpectEveryBackupToRestore(System& system, const SoakedStore& store) {
  const SoakOutcome outcome =
      SoakBackups(system.db, system.Serve(), store, IsSoak() ? 5000 : 400, IsSoak() ? 10 : 1);
  std::cout << outcome.Describe() << '\n';
  EXPECT_EQ(outcome.errors, "");
  EXPECT_EQ(outcome.lost, 0);
  EXPECT_GT(outcome.restored, outcome.with_leases + outcome.without_leases);
  EXPECT_GT(std::min({outcome.with_leases, outcome.without_leases, outcome.deleted_chunks}), 0);
}

}  // namespace artifact_bloom
