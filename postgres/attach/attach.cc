#include "postgres/attach/attach.h"

#include <functional>

namespace artifact_bloom {
namespace {

// The application's queries queue behind DDL that waits, so ours never waits longer than this.
constexpr std::string_view kShortLockTimeout = "SET LOCAL lock_timeout = '200ms';\n";

Status RetryWhileLocked(Duration lock_wait, const std::function<Status()>& attempt) {
  const TimePoint give_up_at = Clock::Real().Now() + lock_wait;
  Backoff backoff(400ms, 2s);
  while (true) {
    Status outcome = attempt();
    if (!HasCause(outcome, Cause::kLocked)) return outcome;
    if (Clock::Real().Now() >= give_up_at) {
      return Unavailable(
          "the table stayed locked for ", FormatDuration(lock_wait),
          "; end the transaction that uses it (see pg_stat_activity), or raise --lock-wait");
    }
    SleepFor(backoff.Next(), {});
  }
}

StatusOr<std::string> TriggerRemoval(Session& session, const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(const std::string statements,
                      session.Run(Cat(SchemaCheckScript(), "SELECT artifact_bloom.detach_script(",
                                      SqlLiteral(catalog), ")")));
  return InTransaction(Cat(kShortLockTimeout, statements));
}

std::string DetachCleanUp(const std::string& catalog) {
  return InTransaction(Cat("SELECT artifact_bloom.finish_detach(", SqlLiteral(catalog), ");\n"));
}

}  // namespace

StatusOr<std::string> AttachScript(Session& session, const AttachPlan& plan) {
  AB_ASSIGN_OR_RETURN(
      const std::string has_schema,
      session.Run("SELECT to_regclass('artifact_bloom.schema_version') IS NOT NULL"));
  const std::string migration = has_schema == "t" ? SchemaCheckScript() : MigrationScript();
  const std::optional<Algorithm>& algorithm = plan.init.settings.algorithm;
  // The checks are functions of the schema, so a new one is installed for them and rolled back.
  AB_ASSIGN_OR_RETURN(
      const std::string statements,
      session.Run(Cat(BeginScript(), migration, kShortLockTimeout,
                      "SELECT artifact_bloom.attach_script(", SqlLiteral(plan.init.catalog), ", ",
                      SqlLiteral(plan.table), ", ", SqlLiteral(plan.digest_sql), ", ",
                      SqlLiteral(plan.where_sql), ", ",
                      algorithm ? SqlLiteral(algorithm->name()) : "NULL", ")")));
  AB_RETURN_IF_ERROR(session.Run("ROLLBACK").status());
  return InTransaction(Cat(migration, CatalogScript(plan.init), kShortLockTimeout, statements));
}

StatusOr<AttachPlan> StoredPlan(Session& session, const std::string& catalog) {
  AttachPlan plan{{catalog}};
  AB_RETURN_IF_ERROR(session.Run(SchemaCheckScript()).status());
  for (const auto& [column, field] :
       {std::pair("format('%I.%I', table_schema, table_name)", &plan.table),
        {"digest_sql", &plan.digest_sql},
        {"where_sql", &plan.where_sql}}) {
    AB_ASSIGN_OR_RETURN(
        *field,
        session.Run(Cat("SELECT ", column,
                        " FROM artifact_bloom.attachments WHERE catalog = ", SqlLiteral(catalog))));
  }
  if (plan.table.empty())
    return FailedPrecondition("catalog ", catalog, " is not attached to a table");
  return plan;
}

StatusOr<std::string> DetachScript(Session& session, const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(const std::string removal, TriggerRemoval(session, catalog));
  return removal + DetachCleanUp(catalog);
}

Status Attach(Session& session, const AttachPlan& plan, Duration lock_wait) {
  return RetryWhileLocked(lock_wait, [&]() -> Status {
    AB_ASSIGN_OR_RETURN(const std::string script, AttachScript(session, plan));
    return session.Run(script).status();
  });
}

Status Detach(Session& session, const std::string& catalog, Duration lock_wait) {
  AB_RETURN_IF_ERROR(RetryWhileLocked(lock_wait, [&]() -> Status {
    AB_ASSIGN_OR_RETURN(const std::string removal, TriggerRemoval(session, catalog));
    return session.Run(removal).status();
  }));
  return session.Run(DetachCleanUp(catalog)).status();
}

}  // namespace artifact_bloom
