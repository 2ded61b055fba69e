#pragma once

#include <map>
#include <random>
#include <set>

#include "tests/harness/leases.h"
#include "tests/harness/postgres.h"

namespace artifact_bloom {

// The ways in which a party of the model can break a rule. Rules that the database keeps are broken
// by changing its functions instead.
enum class Misconduct : uint8_t {
  kNone,
  kReadsVersionBeforeOpening,
  kReadsOlderVersions,
  kListsBeforeTheWait,
  kSendsNoWriteIds,
  kTakesOverWhileADeleteIsUnderWay,
};

// Whether anything else happens while the uploaders and the collector work. A run with nothing else
// finds sooner what a broken rule leads to.
enum class Disturbances : uint8_t { kAll, kNone };

// Uploaders, writers without a lease and a collector, who share a few digests and a store in
// memory. They call two real servers, one call at a time and in a seeded random order, so a run can
// be repeated. Between any two calls a lease may end, the collector may crash, its delete or an
// earlier call may arrive late, or the database may go back in time.
class CollectionModel {
 public:
  // The servers must not poll, so that each trails the database until a call makes it look.
  CollectionModel(const Postgres& db, std::array<Api, 2> servers, Misconduct misconduct,
                  uint64_t seed);

  // Returns what went wrong first, or "" if nothing did.
  std::string Run(uint64_t steps, Disturbances disturbances = Disturbances::kAll);
  // How often each thing has happened that a run must reach to prove anything.
  const std::map<std::string, uint64_t>& events() const { return events_; }

 private:
  // Each party is a chain of steps, each of which makes one call at most and sets the next.
  using Step = std::function<void()>;
  using Digests = std::set<Digest>;

  struct Uploader {
    Step next;
    size_t server = 0;
    std::optional<TestLease> lease;
    std::vector<Digest> wanted;
    // Set once it is written, although the upload may yet fail.
    std::vector<Digest> manifest;
    bool is_acknowledged = false;
  };
  struct Collector {
    Step next;
    TestRun run;
    std::optional<std::vector<Digest>> first_listing;
    // The claimed digests that it has yet to delete.
    std::vector<Digest> to_delete;
  };

  void BeginUpload(Uploader& uploader);
  void Check(Uploader& uploader);
  void PutAndAdd(Uploader& uploader, std::vector<Digest> missing, uint64_t stamp);
  void Add(Uploader& uploader, const std::vector<Digest>& digests, uint64_t stamp);
  void Conclude(Uploader& uploader);
  void Abandon(Uploader& uploader, const Status& cause);

  void BeginCollection();
  void ListReferences(std::function<void(const std::vector<Digest>&)> then, size_t first = 0,
                      std::vector<Digest> found = {});
  void List();
  void Delete();
  void GoOn(const Status& step);
  void CrashCollector();

  void WriteWithoutALease();
  void SendUpdate(const Digest& digest, bool adds);
  void Disturb();
  void Restore();

  void Remember(std::function<void(const Api&)> send_again);
  std::vector<Digest> Stored() const { return {store_.begin(), store_.end()}; }
  bool OneIn(uint64_t count) { return random_() % count == 0; }
  const Api& AnyServer() { return servers_[random_() % servers_.size()]; }
  void Expect(bool holds, const std::string& otherwise);
  void CheckInvariants();

  Sql sql_;
  const std::array<Api, 2> servers_;
  const Misconduct misconduct_;
  std::mt19937_64 random_;
  const std::vector<Digest> digests_;

  Digests store_;
  std::array<Uploader, 3> uploaders_;
  Collector collector_;
  Step writer_;
  // Calls that were made, and may arrive again.
  std::vector<std::function<void(const Api&)>> in_flight_;
  // The deletes of crashed collectors, which may take effect at any later step.
  std::vector<Digest> late_deletes_;
  bool has_backup_ = false;

  // The digests that were live at each commit id.
  std::map<std::string, Digests> history_;
  std::map<std::string, uint64_t> events_;
  std::string fault_;
};

}  // namespace artifact_bloom
