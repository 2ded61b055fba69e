#pragma once

#include <functional>
#include <span>
#include <vector>

#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Every store holds Samples(kMembers, its size).
inline constexpr std::string_view kMembers = "member";

// One way to ask one store. Requests are known by a slot, which holds one at a time.
class Peer {
 public:
  // Gets 1 or 0 for each digest of the slot's request, and may call Send.
  using OnReply = std::function<void(size_t slot, std::span<const uint8_t> exists)>;

  virtual ~Peer() = default;
  // `digests` stays valid until the reply.
  virtual void Send(size_t slot, std::span<const Digest> digests) = 0;
  // Waits for some replies. Throws on an error.
  virtual void Receive(const OnReply& on_reply) = 0;
  virtual bool is_exact() const { return true; }
  // False for a writer, and for the empty server.
  virtual bool gives_answers() const { return true; }
};

struct Measurement {
  double digests_per_s = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double wrong_share = 0;
};

struct Mix {
  double present_share = 0;
  // Whether members are asked for by Zipf's law, with exponent 1, rather than evenly.
  bool is_skewed = false;
  uint64_t seed = 0;
  std::string_view absent_prefix = "absent";
  uint64_t most_questions = 4'000'000;
  // So many leading bytes of every digest are zero.
  size_t zeroed_bytes = 0;
};

// Seeded questions with their true answers: too many to stay in a processor's cache.
class Workload {
 public:
  Workload(uint64_t store_size, const Mix& mix);

  // Keeps `in_flight` requests going from one thread. Throws if an answer is wrong, apart from an
  // inexact peer's false positives, which it counts.
  Measurement Run(Peer& peer, size_t batch, size_t in_flight, Duration duration);
  // The same, but until every question has been asked once.
  Measurement RunOnce(Peer& peer, size_t batch, size_t in_flight);

 private:
  std::vector<Digest> digests_;
  std::vector<uint8_t> truth_;
  size_t next_ = 0;
  bool goes_round_ = true;
};

// `share` is from 0 to 1.
double Percentile(std::vector<double> values, double share);
inline double Median(std::vector<double> values) { return Percentile(std::move(values), 0.5); }
double SecondsFor(const std::function<void()>& work);

}  // namespace artifact_bloom
