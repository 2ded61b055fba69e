#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/service/workload.h"

namespace artifact_bloom {

struct BenchOptions;

// Peers that take turns at one kind of work. The others are compared with the first.
class Contenders {
 public:
  void Add(std::string name, std::unique_ptr<Peer> peer) {
    all_.emplace_back(std::move(name), std::move(peer));
  }

  // Warms each up, and then measures each in every round.
  void Run(const BenchOptions& options, Workload& workload, size_t batch, size_t in_flight);
  // A table of medians.
  void Print(const std::string& title) const;
  // Each one's name, and its median of digests a second.
  std::vector<std::pair<std::string, double>> Rates() const;

 private:
  struct Contender {
    double MedianOf(double Measurement::* figure) const;

    std::string name;
    std::unique_ptr<Peer> peer;
    std::vector<Measurement> rounds;
  };

  std::vector<Contender> all_;
};

}  // namespace artifact_bloom
