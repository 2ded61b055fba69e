#include "cli/commands/reconcile.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/database.h"
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "postgres/heads.h"

namespace artifact_bloom {
namespace {

class ReconcileCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Servers do this by themselves when a catalog is dirty. Reads and writes go on meanwhile.");
    database_.Declare(app);
    AddCatalogOption(app, catalog_);
    app.add_flag("--json", as_json_, "Print one JSON object");
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(database_.Connect().status());
    AB_ASSIGN_OR_RETURN(const Reconciled result,
                        ReconcileWithProgress(database_.url(), catalog_, false));
    const nlohmann::ordered_json json = {{"catalog", catalog_},
                                         {"catalog_version", result.head.revision.version},
                                         {"digest_count", result.head.live_count},
                                         {"missing", result.drift.missing},
                                         {"surplus", result.drift.surplus},
                                         {"skipped_rows", result.skipped_rows}};
    std::cout << (as_json_ ? json.dump()
                           : Cat("drift repaired: ", result.drift.missing, " missing, ",
                                 result.drift.surplus, " surplus; catalog ", catalog_, " has ",
                                 DescribeContent(result)))
              << '\n';
    return 0;
  }

 private:
  Database database_;
  std::string catalog_{kDefaultCatalog};
  bool as_json_ = false;
};

}  // namespace

StatusOr<Reconciled> ReconcileWithProgress(const std::string& url, const std::string& catalog,
                                           bool only_if_dirty) {
  AB_ASSIGN_OR_RETURN(const DatabaseAddress address, DatabaseAddress::Parse(url));
  Pool pool(address, ServerRole::kPrimary, {.timeout = 30s});
  Progress progress("table rows read");
  ReconcileOptions options{.only_if_dirty = only_if_dirty,
                           .on_progress = [&](std::string_view phase, uint64_t rows) {
                             progress.SetLabel(phase);
                             progress.SetCount(rows);
                           }};
  constexpr int kAttempts = 20;
  Backoff backoff(200ms, 5s);
  Drift total;
  for (int attempt = 1;; ++attempt) {
    const StatusOr<Drift> drift = Reconcile(pool, catalog, options, {});
    Status outcome = drift.status();
    if (outcome.ok()) {
      total = {total.missing + drift->missing, total.surplus + drift->surplus};
      AB_ASSIGN_OR_RETURN(CatalogState state, ReadCatalogState(pool, catalog));
      if (state.attachment && state.attachment->state == AttachmentState::kReady) {
        // Frees the flushed rows without waiting for autovacuum. Only the owner may.
        if (const auto connection = pool.Acquire(Lane::kSlow, {}); connection.ok()) {
          (*connection)->Execute("VACUUM (SKIP_LOCKED) artifact_bloom.journal", {}).IgnoreError();
        }
        return Reconciled{total, std::move(state.head), state.attachment->skipped_rows};
      }
      outcome = Unavailable("the table was altered or truncated meanwhile");
      options.only_if_dirty = true;
    }
    if (!absl::IsUnavailable(outcome) || attempt == kAttempts) return outcome;
    progress.Note(Cat("starting again: ", outcome));
    SleepFor(backoff.Next(), {});
  }
}

std::string DescribeContent(const Reconciled& result) {
  return Cat(result.head.live_count, " digests at version ", result.head.revision.version, ", ",
             result.skipped_rows, " rows skipped");
}

void AddReconcile(CLI::App& app, Action& action) {
  AddCommand<ReconcileCommand>(app, action, "reconcile",
                               "Compare an attached catalog with its table, and repair it");
}

}  // namespace artifact_bloom
