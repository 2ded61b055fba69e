#pragma once

#include "src/util/executor.h"

namespace artifact_bloom {

// The threads that all catalogs share. There is one pool for each thing that work may wait for, so
// that no kind of waiting holds up another. Within a pool, catalogs take turns, and each has only a
// few tasks there at a time: either its owner sees to that, or a KeyedQueue. Thread-safe.
struct Threads {
  // Call it before anything that posts tasks here is destroyed.
  void Join() {
    ThreadPool::JoinAll({&inboxes, &short_writes, &flushes, &lock_waits, &long_writes, &short_reads,
                         &scans, &disk});
  }

  // For coordinators' inboxes, whose work is small, and which every new version passes through.
  ThreadPool inboxes{4};
  // For work with the short timeouts: updates, staging imports, and opening, renewing and
  // ending leases and collectors' runs. Nothing slow runs here, so none of those expires in the
  // queue.
  ThreadPool short_writes{10};
  // For flushes with the short timeouts, which take as long as a journal is large.
  ThreadPool flushes{4};
  // For updates and flushes that have met a locked catalog.
  ThreadPool lock_waits{7};
  // For commits of imports, drops, and the batches of collections, which may take any time.
  ThreadPool long_writes{10};
  // For work that takes a moment and no lock: pages of exports, loads of small catalogs, following
  // many changes, and compactions.
  ThreadPool short_reads{6};
  // For reading a whole catalog or table: large loads, reconciles and audits.
  ThreadPool scans{4};
  // For reads of digest files, and for saving and deleting files.
  ThreadPool disk{32};
};

}  // namespace artifact_bloom
