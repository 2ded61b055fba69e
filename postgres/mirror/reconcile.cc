#include "postgres/mirror/reconcile.h"

#include <charconv>

namespace artifact_bloom {

StatusOr<Drift> Reconcile(Pool& pool, const std::string& catalog, const ReconcileOptions& options,
                          const std::stop_token& stop) {
  const auto report = [&](std::string_view phase, uint64_t rows) {
    if (options.on_progress) options.on_progress(phase, rows);
  };
  const auto on_notice = [&](std::string_view notice) {
    uint64_t rows = 0;
    const char* rest = std::from_chars(notice.begin(), notice.end(), rows).ptr;
    report(Trim({rest, notice.end()}), rows);
  };
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool.Write(Lane::kSlow, "SELECT * FROM artifact_bloom.reconcile($1, $2, $3)",
                 {catalog, options.only_if_dirty, options.may_wait}, {.stop = stop}, on_notice));
  const Drift drift{rows[0].Number("missing"), rows[0].Number("surplus")};
  report("differences to seal", drift.missing + drift.surplus);
  // In a transaction of its own, which holds no lock on the application's table.
  AB_RETURN_IF_ERROR(
      pool.Write(Lane::kSlow, "SELECT artifact_bloom.seal($1)", {catalog}, {.stop = stop})
          .status());
  return drift;
}

}  // namespace artifact_bloom
