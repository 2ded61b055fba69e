#include "postgres/client/session.h"

#include <pqxx/pqxx>

#include "postgres/client/errors.h"

namespace artifact_bloom {
namespace {

Status FromPqxx(const pqxx::sql_error& error) {
  std::string_view message = error.what();
  message = message.substr(0, message.find('\n'));
  if (message.starts_with("ERROR:")) message.remove_prefix(6);
  // libpqxx 6 does not keep the SQLSTATE of a deadlock.
  return FromSqlState(message.contains("deadlock detected") ? "40P01" : error.sqlstate(), message);
}

}  // namespace

struct Session::State {
  explicit State(const std::string& connection_string) : connection(connection_string) {}

  pqxx::connection connection;
  pqxx::nontransaction statements{connection};
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::~Session() = default;

StatusOr<std::unique_ptr<Session>> Session::Open(const DatabaseAddress& address) {
  try {
    return std::unique_ptr<Session>(
        new Session(std::make_unique<State>(address.ConnectionString(ServerRole::kPrimary, 10s))));
  } catch (const std::exception& error) {
    return CannotConnect(error.what());
  }
}

StatusOr<std::string> Session::Run(const std::string& script) {
  Status failure;
  try {
    const pqxx::result result = state_->statements.exec(script);
    return result.empty() ? "" : result[0][0].c_str();
  } catch (const pqxx::sql_error& error) {
    failure = FromPqxx(error);
  } catch (const std::exception& error) {
    return FromSqlState("", error.what());
  }
  try {
    state_->statements.exec("ROLLBACK");
  } catch (const std::exception&) {
    return Unavailable(failure);  // The connection is gone too, so trying again cannot help.
  }
  return failure;
}

}  // namespace artifact_bloom
