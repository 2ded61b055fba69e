#include "server/grpc/receive_gate.h"

namespace artifact_bloom {

void ReceiveGate::Enter(std::function<void(Pass)> receive) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(std::move(receive));
  Admit(std::move(lock));
}

void ReceiveGate::LetOthersPassTheSlow() {
  std::unique_lock lock(mutex_);
  passes_.remove_if(
      [slow = Clock::Real().Now() - 1s](const auto& pass) { return pass.second < slow; });
  Admit(std::move(lock));
}

void ReceiveGate::Admit(std::unique_lock<std::mutex> lock) {
  while (passes_.size() < kPlaces && !waiting_.empty()) {
    const auto receive = std::move(waiting_.front());
    waiting_.pop_front();
    const uint64_t number = next_number_++;
    passes_.emplace_back(number, Clock::Real().Now());
    lock.unlock();
    receive(Pass(nullptr, [this, number](void* /*nothing*/) {
      std::unique_lock leaving(mutex_);
      passes_.remove_if([&](const auto& pass) { return pass.first == number; });
      Admit(std::move(leaving));
    }));
    lock.lock();
  }
}

}  // namespace artifact_bloom
