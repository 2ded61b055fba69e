#pragma once

#include <list>
#include <map>
#include <thread>

#include "platform/file.h"
#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Watches the sockets that libmicrohttpd is not reading, so that a client which leaves is noticed.
// It has one thread of its own. Thread-safe.
class SocketWatch {
 public:
  SocketWatch();

  // While a request waits for its reply: requests a stop if the connection is reset. A client
  // that closes the connection looks like one that closes its own side and waits for the reply, so
  // either counts as gone only if `heeds_half_close`.
  void Watch(int socket, const std::stop_source& departure, bool heeds_half_close);
  void Unwatch(int socket);
  // Treats every waiting client as gone.
  void DismissAll();

  // After a refusal that did not wait for the body: drops what still comes for a moment. Closing
  // at once would reset the connection before a client that is still sending reads the refusal.
  void Linger(int socket);

 private:
  struct Watched {
    std::stop_source departure;
    bool heeds_half_close = false;
  };
  struct Lingering {
    File socket;
    TimePoint until;
  };

  void NoticeDepartures();
  void DropLateInput();

  Mutex mutex_;
  std::map<int, Watched> watched_ ABSL_GUARDED_BY(mutex_);
  std::list<Lingering> lingering_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace artifact_bloom
