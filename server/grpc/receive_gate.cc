#include "server/grpc/receive_gate.h"

namespace artifact_bloom {

void ReceiveGate::Enter(std::function<void(Pass)> receive) {
  {
    const MutexLock lock(mutex_);
    waiting_.push_back(std::move(receive));
  }
  Admit();
}

void ReceiveGate::StopCountingSlowSenders() {
  {
    const MutexLock lock(mutex_);
    passes_.remove_if(
        [slow = Clock::Real().Now() - 1s](const auto& pass) { return pass.second < slow; });
  }
  Admit();
}

void ReceiveGate::Leave(uint64_t number) {
  {
    const MutexLock lock(mutex_);
    passes_.remove_if([&](const auto& pass) { return pass.first == number; });
  }
  Admit();
}

void ReceiveGate::Admit() {
  MutexLock lock(mutex_);
  while (passes_.size() < kMostPasses && !waiting_.empty()) {
    const auto receive = std::move(waiting_.front());
    waiting_.pop_front();
    const uint64_t number = next_number_++;
    passes_.emplace_back(number, Clock::Real().Now());
    lock.Unlock();
    receive(Pass(nullptr, [this, number](void* /*nothing*/) { Leave(number); }));
    lock.Lock();
  }
}

}  // namespace artifact_bloom
