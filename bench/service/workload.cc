#include "bench/service/workload.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/samples.h"

namespace artifact_bloom {

Workload::Workload(uint64_t store_size, const Mix& mix) {
  std::mt19937_64 random(store_size + mix.seed);
  std::bernoulli_distribution is_present(mix.present_share);
  // The logarithm of a Zipf rank is uniform.
  std::uniform_real_distribution<double> log_rank(0, std::log(static_cast<double>(store_size)));
  for (uint64_t i = 0; i < std::min(mix.most_questions, 4 * store_size); ++i) {
    const uint64_t member = mix.is_skewed ? static_cast<uint64_t>(std::exp(log_rank(random))) - 1
                                          : random() % store_size;
    truth_.push_back(is_present(random) ? 1 : 0);
    digests_.push_back(truth_.back() == 1 ? Sample(kMembers, member)
                                          : Sample(mix.absent_prefix, i));
    std::fill_n(digests_.back().bytes.begin(), mix.zeroed_bytes, 0);
  }
}

Measurement Workload::RunOnce(Peer& peer, size_t batch, size_t in_flight) {
  goes_round_ = false;
  return Run(peer, batch, in_flight, Duration::max());
}

Measurement Workload::Run(Peer& peer, size_t batch, size_t in_flight, Duration duration) {
  std::vector<std::pair<size_t, TimePoint>> slots(in_flight);
  const auto send = [&](size_t slot, TimePoint now) {
    if (next_ + batch > digests_.size()) next_ = 0;
    slots[slot] = {next_, now};
    peer.Send(slot, std::span(digests_).subspan(std::exchange(next_, next_ + batch), batch));
  };
  const TimePoint began = Clock::Real().Now();
  std::vector<double> latencies_ms;
  double wrong = 0;
  const Peer::OnReply on_reply = [&](size_t slot, std::span<const uint8_t> exists) {
    const TimePoint now = Clock::Real().Now();
    latencies_ms.push_back(1000 * ToSeconds(now - slots[slot].second));
    const auto truth = std::span(truth_).subspan(slots[slot].first, batch);
    if (peer.gives_answers() && AsText(exists) != AsText(truth)) {
      if (peer.is_exact() || !std::ranges::equal(exists, truth, std::greater_equal()))
        throw std::runtime_error("an answer is wrong");
      wrong += static_cast<double>(std::ranges::count(exists, 1) - std::ranges::count(truth, 1));
    }
    const bool has_more = goes_round_ || next_ + batch <= digests_.size();
    has_more&& now - began < duration ? send(slot, now) : void(--in_flight);
  };
  for (size_t slot = 0; slot < slots.size(); ++slot) send(slot, began);
  while (in_flight > 0) peer.Receive(on_reply);
  const auto answered = static_cast<double>(latencies_ms.size() * batch);
  return {answered / ToSeconds(Clock::Real().Now() - began), Median(latencies_ms),
          Percentile(latencies_ms, 0.99), wrong / answered};
}

double Percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(
      std::min(values.size() - 1, static_cast<size_t>(share * static_cast<double>(values.size()))));
}

double SecondsFor(const std::function<void()>& work) {
  const TimePoint began = Clock::Real().Now();
  work();
  return ToSeconds(Clock::Real().Now() - began);
}

}  // namespace artifact_bloom
