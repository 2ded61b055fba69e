#include "bench/service/contenders.h"

#include "bench/service/bench.h"

namespace artifact_bloom {

double Contenders::Contender::MedianOf(double Measurement::* figure) const {
  std::vector<double> values;
  values.reserve(rounds.size());
  for (const Measurement& round : rounds) values.push_back(round.*figure);
  return Median(values);
}

void Contenders::Run(const BenchOptions& options, Workload& workload, size_t batch,
                     size_t in_flight) {
  for (const Contender& contender : all_)
    workload.Run(*contender.peer, batch, in_flight, options.duration() / 2);
  for (int round = 0; round < options.rounds; ++round) {
    for (Contender& contender : all_)
      contender.rounds.push_back(
          workload.Run(*contender.peer, batch, in_flight, options.duration()));
  }
}

void Contenders::Print(const std::string& title) const {
  PrintHeader({title, "Digests a second", "The first ÷ this", "p50 ms", "p99 ms", "Wrong"});
  for (const Contender& contender : all_) {
    const double rate = contender.MedianOf(&Measurement::digests_per_s);
    PrintRow({contender.name, Short(rate),
              Short(all_.front().MedianOf(&Measurement::digests_per_s) / rate),
              Short(contender.MedianOf(&Measurement::p50_ms)),
              Short(contender.MedianOf(&Measurement::p99_ms)),
              absl::StrFormat("%.2g%%", 100 * contender.MedianOf(&Measurement::wrong_share))});
  }
}

std::vector<std::pair<std::string, double>> Contenders::Rates() const {
  std::vector<std::pair<std::string, double>> rates;
  rates.reserve(all_.size());
  for (const Contender& contender : all_)
    rates.emplace_back(contender.name, contender.MedianOf(&Measurement::digests_per_s));
  return rates;
}

}  // namespace artifact_bloom
