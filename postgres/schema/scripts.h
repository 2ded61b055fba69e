#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "postgres/schema/version.h"
#include "src/catalog/admin.h"

// The SQL that an administrator runs or reviews.
namespace artifact_bloom {

// The options of `init`: the catalog to create, and the rights to grant.
struct InitPlan {
  std::string catalog;
  CatalogSettings settings;
  // Pairs of an existing role and "reader", "writer" or "maintainer".
  std::vector<std::pair<std::string, std::string>> grants;
};

// Statements for one transaction. They bring a schema of any earlier version, or none, up to date.
std::string MigrationScript();
// A statement that fails unless this program can use the schema.
std::string SchemaCheckScript();
// Statements for one transaction, after the migration. They change nothing the second time.
std::string CatalogScript(const InitPlan& plan);

// The migration and the catalog's statements, as a whole script.
std::string InitScript(const InitPlan& plan);

// Opens a READ COMMITTED transaction without time limits.
std::string BeginScript();
// Wraps statements in such a transaction.
std::string InTransaction(std::string_view statements);
// A string constant, whatever standard_conforming_strings is.
std::string SqlLiteral(std::string_view text);

}  // namespace artifact_bloom
