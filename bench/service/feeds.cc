#include <absl/container/flat_hash_map.h>

#include "bench/service/bench.h"
#include "sources/source.h"
#include "sources/store/blob_probe.h"
#include "tests/harness/bucket.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

constexpr Duration kStoreDelay = 30ms;
constexpr size_t kPeerConnections = 64;

void FillBucket(MockBucket& bucket, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) bucket.Put(RegistryKey(Sample(kMembers, i)));
  bucket.delay = kStoreDelay;
}

double SecondsToSync(const Server& server, double count) {
  return SecondsFor([&] {
    if (!Eventually(
            [&] { return SleepFor(100ms, {}) && server.Metric("sync_count_total") >= count; }, 1h))
      throw std::runtime_error("no sync ended: " + server.log());
  });
}

std::vector<uint8_t> AskByHead(std::span<const Digest> files) {
  const BlobProbe probe(S3Bucket::Open("store").value());
  std::vector<uint8_t> found(files.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(kPeerConnections);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      HttpClient client;
      for (size_t i = 0; (i = next++) < files.size();)
        found[i] = probe.Holds(RegistryKey(files[i]), files[i], client, {}).value() ? 1 : 0;
    });
  }
  workers.clear();
  return found;
}

std::vector<uint8_t> AskByListing(std::span<const Digest> files, size_t connections) {
  absl::flat_hash_map<Digest, size_t> places;
  for (size_t i = 0; i < files.size(); ++i) places[files[i]] = i;
  std::vector<uint8_t> found(files.size());
  const Status listed =
      ReadSource("s3://store", {.connections = connections}, {[&](const SourceEntry& entry) {
                   if (const auto place = places.find(entry.digest); place != places.end())
                     found[place->second] = 1;
                   return OkStatus();
                 }});
  if (!listed.ok()) throw std::runtime_error(Cat(listed));
  return found;
}

}  // namespace

void BenchFeeds(const BenchOptions& options, const Postgres& db) {
  const uint64_t objects = options.digests / 10;
  MockBucket bucket;
  bucket.UseHere();
  FillBucket(bucket, objects);
  const Server server({"--database", NewDatabase(db, "feeds"), "--sync", "s3://store"},
                      bucket.AsEndpoint());
  const double first_sync_s = SecondsToSync(server, 1);
  const uint64_t sync_requests = bucket.lists;
  Eventually([&] { return server.Metric("cache_complete") == 1; });

  std::vector<Digest> files;
  std::vector<uint8_t> truth;
  for (uint64_t i = 0; i < objects / 100; ++i) {
    truth.push_back(i % 20 == 0 ? 0 : 1);
    files.push_back(truth.back() == 1 ? Sample(kMembers, 100 * i) : Sample("absent", i));
  }
  const std::string listing = HexLines(files);
  const auto ask_by_command = [&] {
    const std::string missing = server.Cli({"check", "--from", "-", "--missing"}, listing).out;
    const auto absent = static_cast<size_t>(std::ranges::count(truth, 0));
    return missing.size() == absent * ((2 * Digest::kSize) + 1) ? truth : std::vector<uint8_t>();
  };

  PrintHeader(
      {Cat("Which of ", Short(static_cast<double>(files.size())), " files are missing from ",
           Short(static_cast<double>(objects)), " objects, ", FormatDuration(kStoreDelay), " away"),
       "Seconds", "Store requests", "÷ ours"});
  double ours_s = 0;
  const auto measure = [&](const std::string& name, int rounds,
                           const std::function<std::vector<uint8_t>()>& ask) {
    const uint64_t before = bucket.lists + bucket.heads;
    std::vector<double> seconds;
    seconds.reserve(rounds);
    for (int round = 0; round < rounds; ++round) {
      seconds.push_back(SecondsFor([&] {
        if (ask() != truth) throw std::runtime_error("an answer is wrong");
      }));
    }
    if (ours_s == 0) ours_s = Median(seconds);
    PrintRow({name, Short(Median(seconds)), Cat((bucket.lists + bucket.heads - before) / rounds),
              Short(Median(seconds) / ours_s)});
  };
  measure("one `latest` call", options.rounds,
          [&] { return server->Ask(files, Latest()).value().exists; });
  measure("`check --missing`, with its start-up", options.rounds, ask_by_command);
  measure(Cat("`HEAD` for each, ", kPeerConnections, " at a time"), options.rounds,
          [&] { return AskByHead(files); });
  measure("listing in parallel", options.rounds, [&] { return AskByListing(files, 16); });
  measure("listing in sequence, once", 1, [&] { return AskByListing(files, 1); });
  PrintRow({"our first sync, once", Short(first_sync_s), Cat(sync_requests), ""});
}

void BenchResync(const BenchOptions& options, const Postgres& db) {
  MockBucket bucket;
  FillBucket(bucket, options.digests);
  Server server(
      {"--database", NewDatabase(db, "resync"), "--sync", "s3://store", "--max-cache-bytes", "0"},
      bucket.AsEndpoint());
  PrintHeader({Cat("Sync of ", Short(static_cast<double>(options.digests)),
                   " objects, without the exact set"),
               "Seconds", "Version", "Server's peak, MiB"});
  for (const auto& [name, count] : {std::pair("first", 1), {"unchanged", 2}}) {
    const double seconds = SecondsToSync(server, count);
    PrintRow({name, Short(seconds), Cat(server->GetStatus().value().catalog_version()),
              Short(server.process().Figure("VmHWM") / 1024)});
    server.Stop();
    if (count == 1) server.Start();
  }
}

}  // namespace artifact_bloom
