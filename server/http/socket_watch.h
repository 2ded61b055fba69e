#pragma once

#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "platform/file.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Looks after the sockets that libmicrohttpd does not read. Thread-safe.
class SocketWatch {
 public:
  SocketWatch();

  // While a request waits for its reply: requests a stop if the client closes the connection.
  void Watch(int socket, const std::stop_source& departure);
  void Unwatch(int socket);
  // Treats every waiting client as gone.
  void DismissAll();

  // After a refusal that did not wait for the body: drops what still comes for a moment. Closing
  // at once would reset the connection before a client that is still sending reads the refusal.
  void Linger(int socket);

 private:
  struct Lingering {
    File socket;
    TimePoint until;
  };

  void NoticeDepartures();
  void DropLateInput();

  std::mutex mutex_;
  std::map<int, std::stop_source> watched_;
  std::list<Lingering> lingering_;
  std::jthread thread_;
};

}  // namespace artifact_bloom
