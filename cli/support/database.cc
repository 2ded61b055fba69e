#include "cli/support/database.h"

#include <cstdlib>

#include "cli/support/options.h"

namespace artifact_bloom {
namespace {

bool IsFromVariable(const std::string& value, const char* name) {
  const char* variable = secure_getenv(name);
  return variable != nullptr && value == variable;
}

}  // namespace

void Database::Declare(CLI::App& app) {
  FromEnvironment(
      AddText(app, "--database", "URL", url_, "PostgreSQL, as postgresql://USER@HOST/DATABASE"));
  AddText(app, "--data-dir", "DIR", data_dir_, "Instead, a folder for a private PostgreSQL");
}

Status Database::Validate() {
  const bool url_is_variable = IsFromVariable(url_, "ARTIFACT_BLOOM_DATABASE");
  const bool folder_is_variable = IsFromVariable(data_dir_, "ARTIFACT_BLOOM_DATA_DIR");
  if (!url_.empty() && is_private() && url_is_variable != folder_is_variable) {
    (url_is_variable ? url_ : data_dir_).clear();
  }
  if (url_.empty() == data_dir_.empty()) {
    return InvalidArgument(
        "give one of --database URL (your PostgreSQL) and --data-dir DIR (a private one)");
  }
  return OkStatus();
}

Status Database::Open(PrivatePostgres::IfRunning if_running) {
  if (!is_private()) return OkStatus();
  AB_ASSIGN_OR_RETURN(postgres_, PrivatePostgres::Start(data_dir_, if_running));
  url_ = postgres_->url();
  return OkStatus();
}

StatusOr<std::unique_ptr<Session>> Database::Connect() {
  AB_RETURN_IF_ERROR(Validate());
  AB_RETURN_IF_ERROR(Open(PrivatePostgres::IfRunning::kShare));
  AB_ASSIGN_OR_RETURN(const DatabaseAddress address, DatabaseAddress::Parse(url_));
  return Session::Open(address);
}

}  // namespace artifact_bloom
