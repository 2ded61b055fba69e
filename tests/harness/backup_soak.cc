#include "tests/harness/backup_soak.h"

#include <absl/strings/str_split.h>

#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <random>

#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

class BackupSoak {
 public:
  BackupSoak(const Postgres& db, const Server& server, const SoakedStore& store)
      : sql_(db.url()), server_(server), store_(store) {
    for (const char* folder : {"/src", "/server", "/sources"}) {
      for (const auto& entry :
           std::filesystem::recursive_directory_iterator(Cat(SOURCE_DIR, folder))) {
        if (entry.is_regular_file()) files_.push_back(ReadFile(entry.path()));
      }
    }
    std::ranges::sort(files_);
  }

  SoakOutcome Run(uint64_t backups, uint64_t freezes) {
    // The listing of references is then never empty.
    BackUp("kept", files_.front(), /*has_lease=*/true);
    std::vector<std::jthread> uploaders;
    for (const int number : {0, 1, 2, 3})
      uploaders.emplace_back([this, number](const std::stop_token& stop) { Upload(number, stop); });
    const TimePoint give_up_at = Clock::Real().Now() + 2min + (backups * 200ms);
    for (SoakOutcome now; now.errors.empty(); now = Note([](SoakOutcome&) {})) {
      const uint64_t done = now.with_leases + now.without_leases;
      if (done >= backups && now.frozen_while_deleting >= freezes) break;
      if (Clock::Real().Now() > give_up_at)
        Note([](SoakOutcome& all) { all.errors += "it took too long"; });
      // The freezes are spread over the whole run.
      Collect(/*freezes=*/done * (freezes + 1) >= (now.frozen_while_deleting + 1) * backups);
    }
    uploaders.clear();
    Verify("kept", files_.front());
    outcome_.deleted_chunks = server_->GetStatus().value().collection().deleted_total();
    return outcome_;
  }

 private:
  static constexpr Duration kGrace = 1s;
  static constexpr size_t kChunkBytes = 1024;

  SoakOutcome Note(const std::function<void(SoakOutcome&)>& change) {
    const std::scoped_lock lock(mutex_);
    change(outcome_);
    return outcome_;
  }

  std::unique_ptr<Process> StartCollector() const {
    return std::make_unique<Process>(
        Strings{kProgram, "collect", "--server", server_.address(), "--store",
                store_.address + "chunks", "--layout", "{hex}", "--references",
                store_.address + "manifests", "--grace", FormatDuration(kGrace), "--ttl", "1s",
                "--max-removal", "100", "--batch-size", "20"},
        store_.launch);
  }

  // It exits 1 if it comes across the manifest of a backup that is about to be given up.
  void Await(Process& collector) {
    const Outcome ended = collector.Wait();
    if (ended.exit_code > 1) Note([&](SoakOutcome& all) { all.errors += ended.err; });
  }

  bool IsDeleting() {
    return sql_("SELECT is_deleting FROM artifact_bloom.collector_runs WHERE is_newest") == "t";
  }

  void Collect(bool freezes) {
    const std::unique_ptr<Process> collector = StartCollector();
    while (freezes && collector->IsRunning() && !IsDeleting()) std::this_thread::sleep_for(1ms);
    if (!freezes || !collector->IsRunning()) return Await(*collector);
    kill(collector->pid(), SIGSTOP);
    // Its successors wait out its ttl and end its claims, and uploaders put some of those blobs
    // again.
    const bool has_claims = IsDeleting();
    for (int run = 0; run < 2; ++run) Await(*StartCollector());
    std::this_thread::sleep_for(kGrace);
    kill(collector->pid(), SIGCONT);
    collector->Wait();
    Note([&](SoakOutcome& all) { all.frozen_while_deleting += has_claims ? 1 : 0; });
  }

  void Upload(int number, const std::stop_token& stop) try {
    const bool has_lease = number % 2 == 0;
    std::mt19937_64 random(20'261'230 + number);
    std::deque<std::pair<std::string, const std::string*>> kept;
    for (uint64_t count = 0; SleepFor(std::chrono::milliseconds(random() % 40), stop); ++count) {
      const std::string name = Cat(number, "-", count);
      const std::string& file = files_[random() % files_.size()];
      if (!BackUp(name, file, has_lease)) continue;
      Note([&](SoakOutcome& all) { ++(has_lease ? all.with_leases : all.without_leases); });
      kept.emplace_back(name, &file);
      // Some stay for several graces, so that a chunk which was wrongly retired would be deleted.
      if (kept.size() <= 20) continue;
      const auto forgotten = kept.begin() + static_cast<ptrdiff_t>(random() % kept.size());
      Verify(forgotten->first, *forgotten->second);
      kept.erase(forgotten);
    }
    for (const auto& [name, file] : kept) Verify(name, *file);
  } catch (const std::exception& error) {
    Note([&](SoakOutcome& all) { all.errors += error.what(); });
  }

  // Returns whether the backup is acknowledged.
  bool BackUp(const std::string& name, const std::string& file, bool has_lease) {
    std::vector<Digest> digests;
    std::map<Digest, std::string> chunks;
    for (size_t at = 0; at < file.size(); at += kChunkBytes) {
      digests.push_back(Sha256::Of(file.substr(at, kChunkBytes)));
      chunks[digests.back()] = file.substr(at, kChunkBytes);
    }
    const TimePoint began = Clock::Real().Now();
    std::optional<TestLease> lease;
    if (has_lease) lease = TestLease::Open(server_.api());
    const Answers answers =
        (lease ? lease->Ask(server_.api(), digests) : server_->Ask(digests, Latest())).value();
    std::vector<Digest> missing;
    for (size_t i = 0; i < digests.size(); ++i) {
      if (answers.exists[i] == 0) missing.push_back(digests[i]);
    }
    bool is_safe = lease ? PutUnder(*lease, missing, chunks) : PutWithoutALease(missing, chunks);
    if (is_safe) store_.put("manifests/" + name, HexLines(digests));
    const bool has_manifest = is_safe;
    is_safe = (lease ? lease->Close(server_.api()).ok() : Clock::Real().Now() - began < kGrace) &&
              is_safe;
    if (has_manifest && !is_safe) store_.remove("manifests/" + name);
    return is_safe;
  }

  // Gives up if a chunk is claimed.
  bool PutUnder(TestLease& lease, std::vector<Digest> missing,
                const std::map<Digest, std::string>& chunks) {
    while (!missing.empty()) {
      for (const Digest& digest : missing) store_.put("chunks/" + digest.Hex(), chunks.at(digest));
      const v1::AddUnderLeaseResponse added = lease.Add(server_.api(), missing).value();
      if (!added.claimed().packed().empty()) return false;
      missing = Unpacked(added.put_again());
    }
    return true;
  }

  // If a chunk was deleted lately, it does as the error says, and takes a lease for the puts alone.
  bool PutWithoutALease(const std::vector<Digest>& missing,
                        const std::map<Digest, std::string>& chunks) {
    for (const Digest& digest : missing) store_.put("chunks/" + digest.Hex(), chunks.at(digest));
    if (server_->Update(missing).ok()) return true;
    TestLease lease = TestLease::Open(server_.api());
    const bool is_put = PutUnder(lease, missing, chunks);
    return lease.Close(server_.api()).ok() && is_put;
  }

  // Restores a backup, and forgets it.
  void Verify(const std::string& name, const std::string& file) {
    std::string restored;
    const Strings names =
        absl::StrSplit(store_.get("manifests/" + name).value_or(""), '\n', absl::SkipEmpty());
    std::string missing = names.empty() ? " its manifest" : "";
    for (const std::string& chunk : names) {
      const std::optional<std::string> content = store_.get("chunks/" + chunk);
      restored += content.value_or("");
      if (!content) missing += " " + chunk;
    }
    Note([&](SoakOutcome& all) {
      ++(restored == file ? all.restored : all.lost);
      if (restored != file) all.errors += Cat("backup ", name, " lacks", missing, "\n");
    });
    store_.remove("manifests/" + name);
  }

  Sql sql_;
  const Server& server_;
  const SoakedStore& store_;
  Strings files_;
  std::mutex mutex_;
  SoakOutcome outcome_;
};

}  // namespace

std::string SoakOutcome::Describe() const {
  return Cat(with_leases, " backups with leases and ", without_leases, " without; ", restored,
             " restored, ", lost, " lost; ", deleted_chunks, " chunks deleted; ",
             frozen_while_deleting, " collectors frozen while deleting");
}

SoakOutcome SoakBackups(const Postgres& db, const Server& server, const SoakedStore& store,
                        uint64_t backups, uint64_t freezes) {
  return BackupSoak(db, server, store).Run(backups, freezes);
}

}  // namespace artifact_bloom
