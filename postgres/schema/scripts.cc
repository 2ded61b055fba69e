#include "postgres/schema/scripts.h"

#include "absl/strings/str_replace.h"
#include "postgres/schema/migration.h"

namespace artifact_bloom {

static_assert(kSchemaVersion == kMigrationSteps);

std::string MigrationScript() {
  return Cat("DO $migration$ DECLARE program_schema constant integer := ", kSchemaVersion,
             "; BEGIN\n", kMigrationBlock, "END $migration$;\n");
}

std::string SchemaCheckScript() {
  return Cat("SELECT artifact_bloom.check_schema(", kSchemaVersion, ");\n");
}

std::string CatalogScript(const InitPlan& plan) {
  const auto& [normalization, algorithm] = plan.settings;
  std::string script =
      Cat("SELECT artifact_bloom.create_catalog(", SqlLiteral(plan.catalog),
          normalization ? ", " + SqlLiteral(NameOf(*normalization)) : "",
          algorithm ? ", algorithm => " + SqlLiteral(algorithm->name()) : "", ");\n");
  for (const auto& [role, level] : plan.grants) {
    script += Cat("SELECT artifact_bloom.grant_access(", SqlLiteral(role), ", ", SqlLiteral(level),
                  ");\n");
  }
  return script;
}

std::string InitScript(const InitPlan& plan) {
  return InTransaction(MigrationScript() + CatalogScript(plan));
}

std::string BeginScript() {
  // Whatever limits the database or the role has, this work takes as long as it takes. A client
  // that falls silent does not keep its locks.
  return "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
         "SET LOCAL client_min_messages = warning;\n"
         "SET LOCAL statement_timeout = 0;\n"
         "SET LOCAL lock_timeout = 0;\n"
         "SET LOCAL idle_in_transaction_session_timeout = '1min';\n"
         "SELECT set_config(name, '0', true) FROM pg_settings WHERE name = "
         "'transaction_timeout';\n";
}

std::string InTransaction(std::string_view statements) {
  return Cat(BeginScript(), statements, "COMMIT;\n");
}

std::string SqlLiteral(std::string_view text) {
  return Cat(text.contains('\\') ? "E'" : "'",
             absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "''"}}), "'");
}

}  // namespace artifact_bloom
