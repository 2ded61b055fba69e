#pragma once

#include "tests/system/fixture.h"

namespace artifact_bloom {

// The role `app` owns its tables, and has no rights on the schema artifact_bloom.
class Attached : public System {
 public:
  // SQL for the hex of Sample("a", i).
  static std::string Hex(const std::string& i) {
    return Cat("encode(sha256(('a:' || ", i, ")::bytea), 'hex')");
  }

  Outcome Attach(const std::string& table, const std::string& digest,
                 const Strings& options = {}) const {
    return Admin(Strings{"attach", "--table", table, "--digest", digest} + options);
  }

  // Creates and attaches `blobs`, with Sample("a", id) in each row.
  void AttachBlobs(int rows) {
    app("CREATE TABLE blobs (id int, digest text, note text)");
    Insert(0, rows);
    ASSERT_TRUE(Prints(Attach("blobs", "digest")));
  }
  void Insert(int first, int count, const std::string& table = "blobs") {
    app(Cat("INSERT INTO ", table, " SELECT i, ", Hex("i"), " FROM generate_series(", first, ", ",
            first + count - 1, ") i"));
  }

  // The i below 10 for which a latest read finds Sample("a", i), as digits. Waits out UNAVAILABLE.
  static std::string Live(const Server& server) { return LiveIn(server.api()); }
  static std::string LiveIn(const Api& api, const v1::Consistency& consistency = Latest()) {
    StatusOr<Answers> answers;
    Eventually([&] {
      return !absl::IsUnavailable((answers = api.Ask(Samples("a", 10), consistency)).status());
    });
    return answers.ok() ? DigitsOf(answers->exists) : answers.status().ToString();
  }

  std::string State() const { return db("SELECT state FROM artifact_bloom.poll(5, '{default}')"); }
  std::string JournalRows() const { return db("SELECT count(*) FROM artifact_bloom.journal"); }

  Sql app{(db("CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app; GRANT CREATE ON "
              "DATABASE postgres TO app"),
           db.url("app"))};
};

}  // namespace artifact_bloom
