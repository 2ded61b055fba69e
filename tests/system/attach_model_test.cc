#include <random>
#include <shared_mutex>

#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

// Each writer has a partition and a range of digests, so it knows the truth about those.
class AttachModel : public Attached {
 public:
  static constexpr uint64_t kWriters = 3;
  static constexpr uint64_t kDigestsEach = 24;

  static std::string RandomStatement(uint64_t writer, std::mt19937_64& random) {
    const auto any_digest = [&] {
      return Hex(Cat((writer * kDigestsEach) + (random() % kDigestsEach)));
    };
    const std::string one_row =
        Cat(" WHERE writer = ", writer, " AND ctid = (SELECT min(ctid) FROM part", writer,
            " WHERE digest = ", any_digest(), ")");
    const uint64_t kind = random() % 200;
    if (kind == 0) return Cat("TRUNCATE part", writer);
    if (kind < 70) return Cat("INSERT INTO blobs VALUES (", writer, ", ", any_digest(), ", 'one')");
    if (kind < 80) return Cat("SAVEPOINT s; DELETE FROM part", writer, "; ROLLBACK TO s");
    if (kind < 110)
      return "UPDATE blobs SET state = CASE state WHEN 'one' THEN 'two' ELSE 'one' END::state" +
             one_row;
    if (kind < 130) return Cat("UPDATE blobs SET digest = ", any_digest(), one_row);
    return "DELETE FROM blobs" + one_row;
  }

  void Step(uint64_t writer, std::mt19937_64& random, Sql& sql) {
    const std::shared_lock no_migration = AwaitTurn();
    constexpr std::array kLevels = {"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"};
    sql(Cat("BEGIN ISOLATION LEVEL ", kLevels.at(random() % 3)));
    for (uint64_t left = 1 + (random() % 4); left > 0; --left) sql(RandomStatement(writer, random));
    sql(random() % 5 == 0 ? "ROLLBACK" : "COMMIT");

    const uint64_t first = writer * kDigestsEach;
    const std::string truth =
        sql(Cat("SELECT string_agg((", Hex("i"), " IN (SELECT digest FROM part", writer,
                " WHERE counts(state)))::int::text, '' ORDER BY i) FROM generate_series(", first,
                ", ", first + kDigestsEach - 1, ") i"));
    const Server& server = random() % 2 == 0 ? servers.front() : servers.back();
    StatusOr<Answers> answers;
    Eventually([&] {
      return !absl::IsUnavailable(
          (answers = server->Ask(Samples("a", kDigestsEach, first), Latest())).status());
    });
    std::string answered;
    for (const uint8_t exists : answers.value().exists) answered += Cat(exists);
    EXPECT_EQ(answered, truth);
  }

  // The first two turn round what the expression means for every row.
  void Migrate(std::mt19937_64& random) {
    const std::lock_guard next(turnstile);
    const std::lock_guard alone(migration);
    const std::string owner = random() % 2 == 0 ? "app" : "heir";
    const std::array<std::string, 4> changes = {
        "ALTER TYPE state RENAME VALUE 'one' TO 'x'; ALTER TYPE state RENAME VALUE 'two' TO 'one'; "
        "ALTER TYPE state RENAME VALUE 'x' TO 'two'",
        Cat("CREATE OR REPLACE FUNCTION favourite() RETURNS text LANGUAGE sql IMMUTABLE AS "
            "$$SELECT '",
            random() % 2 == 0 ? "one" : "two", "'$$"),
        "CREATE TYPE newer AS ENUM ('two', 'one'); ALTER TABLE blobs ALTER state TYPE newer USING "
        "state::text::newer;"
        "DROP TYPE state; ALTER TYPE newer RENAME TO state",
        Cat("REASSIGN OWNED BY app, heir TO ", owner)};
    db(changes.at(migrations++ < changes.size() ? migrations - 1 : random() % changes.size()));
  }

  // Lets a migration that waits go first.
  std::shared_lock<std::shared_mutex> AwaitTurn() {
    const std::lock_guard next(turnstile);
    return std::shared_lock(migration);
  }

  std::mutex turnstile;
  // A writer's truth holds until its read only if no migration comes between.
  std::shared_mutex migration;
  size_t migrations = 0;
};

TEST_F(AttachModel, LatestAlwaysEqualsTheTable) {
  db("CREATE ROLE heir; GRANT heir TO app");
  app("CREATE TYPE state AS ENUM ('one', 'two');"
      "CREATE FUNCTION favourite() RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT 'one'$$;"
      "CREATE FUNCTION counts(state anyenum) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS 'BEGIN "
      "RETURN state::text = public.favourite(); END';"
      "CREATE TABLE blobs (writer int, digest text, state state) PARTITION BY LIST (writer)");
  for (uint64_t i = 0; i < kWriters; ++i)
    app(Cat("CREATE TABLE part", i, " PARTITION OF blobs FOR VALUES IN (", i, ")"));
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "counts(state)"})));
  Serve({"--audit-interval", "100ms"});
  Serve(kNoCache);
  {
    std::list<Loop> writers;
    for (uint64_t i = 0; i < kWriters; ++i) {
      writers.emplace_back([this, i, random = std::mt19937_64(i),
                            sql = std::make_shared<Sql>(db.url("app"))](uint64_t) mutable {
        Step(i, random, *sql);
      });
    }
    std::mt19937_64 random(kWriters);
    for (int i = 0; i < 15; ++i) {
      writers.front().AwaitSteps(20);
      Migrate(random);
    }
    writers.front().AwaitSteps(20);
  }
  EXPECT_TRUE(Prints(Admin({"reconcile"}), "0 missing, 0 surplus"));
  EXPECT_EQ(servers.front().Metric("attachment_audit_mismatch_count_total"), 0);
  EXPECT_THAT(db.log(), Not(HasSubstr("deadlock")));
}

}  // namespace

}  // namespace artifact_bloom
