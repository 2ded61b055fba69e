#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <variant>

#include "src/util/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace artifact_bloom {

// A private SQLite database, for tables that may outgrow memory. It keeps a few megabytes in
// memory, and the rest in a file without a name in TMPDIR. Not thread-safe.
class ScratchDatabase {
 public:
  // Text is bound and read as bytes.
  using Value = std::variant<std::string_view, int64_t>;

  // It is valid only during the call that gets it.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::string_view Bytes(int column) const;
    int64_t Number(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // `schema` has the statements that make its tables.
  static StatusOr<ScratchDatabase> Create(const char* schema);

  // Runs one statement, which must be a literal, and gives `take` each row. An error of `take` ends
  // it.
  Status Run(const char* sql, std::initializer_list<Value> values = {},
             const std::function<Status(const Row&)>& take = nullptr);
  StatusOr<bool> HasRow(const char* sql, std::initializer_list<Value> values);

 private:
  Status Failure() const;

  std::shared_ptr<sqlite3> connection_;
  // By the address of their text.
  std::map<const char*, std::shared_ptr<sqlite3_stmt>> statements_;
};

}  // namespace artifact_bloom
