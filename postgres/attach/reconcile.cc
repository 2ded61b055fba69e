#include "postgres/attach/reconcile.h"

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
  const Transaction long_work{.caller = {.stop = stop}, .on_progress = on_notice};
  const StatusOr<Rows> rows =
      pool.Run(long_work, "SELECT * FROM artifact_bloom.reconcile($1, $2, $3)",
               {catalog, options.only_if_dirty, options.may_wait});
  if (HasCause(rows.status(), Cause::kExpressionsUnfit) && !options.only_if_dirty) {
    // The catalog may have been ready until now.
    AB_RETURN_IF_ERROR(pool.Run(long_work, "SELECT artifact_bloom.mark_dirty($1, $2)",
                                {catalog, Cat(rows.status())})
                           .status());
  }
  AB_RETURN_IF_ERROR(rows.status());
  const Drift drift{(*rows)[0].Number("missing"), (*rows)[0].Number("surplus")};
  report("differences to apply", drift.missing + drift.surplus);
  // In a transaction of its own, which holds no lock on the application's table. A server tries
  // again later, so that a locked catalog does not keep the thread from others.
  const Transaction flushing{.lock_timeout = options.may_wait ? 0s : pool.timeout(),
                             .caller = {.stop = stop}};
  AB_RETURN_IF_ERROR(pool.Run(flushing, "SELECT artifact_bloom.flush($1)", {catalog}).status());
  return drift;
}

}  // namespace artifact_bloom
