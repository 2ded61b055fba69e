#pragma once

#include <poll.h>

#include <deque>
#include <stdexcept>

#include "bench/service/workload.h"

namespace artifact_bloom {

// A peer whose connections each answer in the order asked.
class SocketPeer : public Peer {
 public:
  void Send(size_t slot, std::span<const Digest> digests) final {
    const size_t connection = slot % sockets_.size();
    waiting_[connection].emplace_back(slot, digests);
    Queue(connection, digests);
  }

  void Receive(const OnReply& on_reply) final {
    for (size_t i = 0; i < sockets_.size(); ++i) Flush(i);
    if (poll(sockets_.data(), sockets_.size(), 60'000) == 0)
      throw std::runtime_error("a peer does not answer");
    for (size_t i = 0; i < sockets_.size(); ++i) {
      if (sockets_[i].revents == 0) continue;
      Read(i);
      while (!waiting_[i].empty() && TakeReply(i, waiting_[i].front().second, exists_)) {
        const size_t slot = waiting_[i].front().first;
        waiting_[i].pop_front();
        on_reply(slot, exists_);
      }
      Flush(i);
    }
  }

 protected:
  void AddSocket(int descriptor) {
    sockets_.push_back({descriptor, POLLIN, 0});
    waiting_.emplace_back();
  }

 private:
  virtual void Queue(size_t connection, std::span<const Digest> digests) = 0;
  virtual void Flush(size_t connection) = 0;
  virtual void Read(size_t connection) = 0;
  // False if the reply has not arrived whole.
  virtual bool TakeReply(size_t connection, std::span<const Digest> asked,
                         std::vector<uint8_t>& exists) = 0;

  std::vector<pollfd> sockets_;
  std::vector<std::deque<std::pair<size_t, std::span<const Digest>>>> waiting_;
  std::vector<uint8_t> exists_;
};

}  // namespace artifact_bloom
