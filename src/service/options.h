#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/util/time.h"

namespace artifact_bloom {

inline constexpr Duration kDefaultRetention = 24h;

// The limits of the services. `serve --help` describes each.
struct ServiceOptions {
  size_t lookup_workers = 4;
  // Bounds the reads that wait for anything, by their digests.
  uint64_t max_queued_digests = 1'000'000;
  // Bounds the memory of all requests in progress.
  uint64_t max_request_bytes = 256 << 20;
  // How long a write waits for its catalog.
  Duration write_timeout = 30s;
  // If this is set, it becomes the database's retention, and so that of every server.
  std::optional<Duration> retention;
  // No renewal keeps a lease open for longer, so that one stuck uploader cannot stop collection.
  Duration max_lease_life = 12h;
  // With this, the server makes no updates, flushes no journal and prunes nothing.
  bool read_only = false;
};

}  // namespace artifact_bloom
