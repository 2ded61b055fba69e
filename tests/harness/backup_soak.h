#pragma once

#include <functional>
#include <optional>

#include "tests/harness/leases.h"
#include "tests/harness/postgres.h"

namespace artifact_bloom {

// A store that has the folders `chunks` and `manifests`. Its functions throw on an error, and any
// thread may call them.
struct SoakedStore {
  // The file appears whole or not at all.
  std::function<void(const std::string& path, const std::string& content)> put;
  std::function<std::optional<std::string>(const std::string& path)> get;
  std::function<void(const std::string& path)> remove;
  // What comes before those folders' names on the command line, and what `collect` needs to reach
  // them.
  std::string address;
  Launch launch;
};

struct SoakOutcome {
  std::string Describe() const;

  uint64_t with_leases = 0;
  uint64_t without_leases = 0;
  uint64_t restored = 0;
  uint64_t lost = 0;
  uint64_t deleted_chunks = 0;
  // Collectors that were frozen with a batch claimed, and succeeded by another before they resumed.
  uint64_t frozen_while_deleting = 0;
  // The errors of collectors that were not frozen, and of uploaders.
  std::string errors;
};

// Backs this project's source files up, with leases and without, and forgets the backups again,
// while `collect` runs without a pause and with a grace of a second. Each backup is restored before
// it is forgotten. It goes on until there have been at least so many backups, and so many
// collectors frozen while they were deleting.
SoakOutcome SoakBackups(const Postgres& db, const Server& server, const SoakedStore& store,
                        uint64_t backups, uint64_t freezes);

}  // namespace artifact_bloom
