#include "platform/scratch_database.h"

#include <sqlite3.h>

namespace artifact_bloom {

std::string_view ScratchDatabase::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

int64_t ScratchDatabase::Row::Number(int column) const {
  return sqlite3_column_int64(statement_, column);
}

StatusOr<ScratchDatabase> ScratchDatabase::Create(const char* schema) {
  sqlite3* connection = nullptr;
  const int opened = sqlite3_open("", &connection);
  ScratchDatabase database;
  database.connection_.reset(connection, sqlite3_close_v2);
  // Nothing is ever committed, which spares the writes of the pages that stay in memory.
  const std::string setup = Cat(
      "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192; PRAGMA secure_delete = OFF; BEGIN;",
      schema);
  if (opened != SQLITE_OK ||
      sqlite3_exec(connection, setup.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    return database.Failure();
  return database;
}

Status ScratchDatabase::Run(const char* sql, std::initializer_list<Value> values,
                            const std::function<Status(const Row&)>& take) {
  std::shared_ptr<sqlite3_stmt>& statement = statements_[sql];
  if (statement == nullptr) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK)
      return Failure();
    statement.reset(prepared, sqlite3_finalize);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> running(statement.get(),
                                                                        sqlite3_reset);
  for (int place = 1; const Value& value : values) {
    if (const auto* bytes = std::get_if<std::string_view>(&value)) {
      // A null pointer would bind NULL.
      sqlite3_bind_blob64(running.get(), place++, bytes->empty() ? "" : bytes->data(),
                          bytes->size(), nullptr);
    } else {
      sqlite3_bind_int64(running.get(), place++, std::get<int64_t>(value));
    }
  }
  int code = 0;
  while ((code = sqlite3_step(running.get())) == SQLITE_ROW)
    AB_RETURN_IF_ERROR(take(Row(running.get())));
  return code == SQLITE_DONE ? OkStatus() : Failure();
}

StatusOr<bool> ScratchDatabase::HasRow(const char* sql, std::initializer_list<Value> values) {
  bool has_row = false;
  AB_RETURN_IF_ERROR(Run(sql, values, [&](const Row& /*row*/) {
    has_row = true;
    return OkStatus();
  }));
  return has_row;
}

Status ScratchDatabase::Failure() const {
  return FailedPrecondition("cannot use a temporary file: ", sqlite3_errmsg(connection_.get()),
                            "; set TMPDIR to a folder that has room");
}

}  // namespace artifact_bloom
