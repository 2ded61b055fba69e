#include "postgres/schema/scripts.h"

#include "absl/strings/str_replace.h"
#include "postgres/schema/sql.h"

namespace artifact_bloom {

std::string MigrationScript() {
  return Cat(
      "DO $migration$ BEGIN\n"
      "PERFORM pg_advisory_xact_lock(1094862385, -1);\n"
      "IF NOT EXISTS (SELECT FROM pg_catalog.pg_tables\n"
      "               WHERE schemaname = 'artifact_bloom' AND tablename = 'schema_version') "
      "THEN\n\n",
      kSchemaV1, "\nEND IF;\nPERFORM artifact_bloom.check_schema(", kSchemaVersion,
      ");\nEND $migration$;\n");
}

std::string CatalogScript(const InitPlan& plan) {
  std::string script =
      Cat("SELECT artifact_bloom.create_catalog(", SqlLiteral(plan.catalog),
          plan.normalization ? ", " + SqlLiteral(NameOf(*plan.normalization)) : "", ");\n");
  for (const auto& [role, level] : plan.grants) {
    script += Cat("SELECT artifact_bloom.grant_access(", SqlLiteral(role), ", ", SqlLiteral(level),
                  ");\n");
  }
  return script;
}

std::string InTransaction(std::string_view statements) {
  return Cat("BEGIN ISOLATION LEVEL READ COMMITTED;\nSET LOCAL client_min_messages = warning;\n",
             statements, "COMMIT;\n");
}

std::string SqlLiteral(std::string_view text) {
  return Cat(text.contains('\\') ? "E'" : "'",
             absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "''"}}), "'");
}

}  // namespace artifact_bloom
