#include <fcntl.h>
#include <sys/mman.h>

#include "bench/service/bench.h"
#include "bench/service/contenders.h"
#include "bench/service/peers.h"
#include "platform/file.h"
#include "src/refresh/cache_budget.h"

namespace artifact_bloom {
namespace {

constexpr size_t kDiskBatch = 200;
constexpr size_t kDiskInFlight = 4;

// The kernel evicts a file only once it is written, and only if no process has it mapped.
void EvictFromPageCache(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const StatusOr<File> file = File::Open(entry.path(), O_RDONLY | O_NONBLOCK);
    if (!entry.is_regular_file() || !file.ok()) continue;
    fdatasync(file->descriptor());
    posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

// Each side starts afresh with its files evicted, and is asked so few digests that few are cached.
void BenchEvicted(const BenchOptions& options, Postgres& db, Server& server,
                  const TempDir& folder) {
  const std::string data = db("SHOW data_directory");
  const auto ask = [&](Peer& peer, uint64_t seed) {
    return Workload(options.digests,
                    {.present_share = 1, .seed = seed, .most_questions = options.digests / 1000})
        .RunOnce(peer, std::min<size_t>(kDiskBatch, options.digests / 4000), kDiskInFlight)
        .digests_per_s;
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> pages;
  for (int round = 0; round < options.rounds; ++round) {
    server.Stop();
    db.Stop();
    EvictFromPageCache(folder.path());
    EvictFromPageCache(data);
    db.Start();
    server.Start();
    server.AwaitFilter();
    const double before = server.process().BytesReadFromDisk();
    ours.push_back(ask(*GrpcPeer(server.address()), round));
    pages.push_back((server.process().BytesReadFromDisk() - before) / 4096 /
                    server.Metric("maybe_count_total"));
    theirs.push_back(ask(*PostgresPeer(db.url(), kDiskInFlight), round));
  }
  PrintHeader({"Both sides' files evicted", "Digests a second", "PostgreSQL", "Ratio",
               "Pages read for each digest"});
  PrintRow({"uniform", Short(Median(ours)), Short(Median(theirs)),
            Short(Median(ours) / Median(theirs)), Short(Median(pages))});
}

}  // namespace

void BenchBeyondMemory(const BenchOptions& options, Postgres& db) {
  const TempDir folder;
  const Strings budget = {"--database", db.url(), "--max-cache-bytes",
                          Cat(options.digests / 10 * CacheBudget::kBytesPerDigest)};
  Server server(budget + Strings{"--snapshot-dir", folder.path()});
  server.AwaitFilter();
  {
    const Server without_folder(budget);
    without_folder.AwaitFilter();
    for (const bool is_skewed : {true, false}) {
      Contenders contenders;
      contenders.Add("from the digest file", GrpcPeer(server.address()));
      contenders.Add("without --snapshot-dir", GrpcPeer(without_folder.address()));
      contenders.Add("PostgreSQL", PostgresPeer(db.url(), kDiskInFlight));
      Workload workload(options.digests, {.present_share = 1, .is_skewed = is_skewed});
      contenders.Run(options, workload, kDiskBatch, kDiskInFlight);
      contenders.Print(Cat("Ten times the budget, batches of 200 present digests, ",
                           is_skewed ? "by Zipf's law" : "uniform"));
    }
  }
  BenchEvicted(options, db, server, folder);
}

}  // namespace artifact_bloom
