#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "postgres/client/session.h"
#include "postgres/embedded/private_postgres.h"

namespace artifact_bloom {

// The choice between --database and --data-dir.
class Database {
 public:
  void Declare(CLI::App& app);

  // Exactly one must be given. A flag wins over the other's environment variable.
  Status Validate();
  bool is_private() const { return !data_dir_.empty(); }
  const std::string& data_dir() const { return data_dir_; }

  // Starts the private PostgreSQL if there is one; it runs as long as this object lives.
  Status Open(PrivatePostgres::IfRunning if_running);
  // Requires Open.
  const std::string& url() const { return url_; }

  // Validates, opens and connects, as an administrative command does.
  StatusOr<std::unique_ptr<Session>> Connect();

 private:
  std::string url_;
  std::string data_dir_;
  std::unique_ptr<PrivatePostgres> postgres_;
};

}  // namespace artifact_bloom
