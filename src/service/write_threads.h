#pragma once

#include "src/util/executor.h"

namespace artifact_bloom {

// The threads that several services share for their work in the database. Thread-safe. Join them
// before any of those services is destroyed.
struct WriteThreads {
  void Join() {
    long_transactions.Join();
    renewal_threads.Join();
  }

  // For opening, renewing and ending leases and collectors' runs. Nothing slow runs here, so that
  // none of those expires while it waits for a thread.
  ThreadPool renewal_threads{4};
  KeyedQueue renewals{renewal_threads, 4};
  // For imports, drops and the batches of collections, which may wait long for a catalog's lock.
  // Services post to it through a KeyedQueue, so that one catalog cannot take all of its threads.
  ThreadPool long_transactions{10};
};

}  // namespace artifact_bloom
