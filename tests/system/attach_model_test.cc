#include <random>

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
    if (kind < 70) return Cat("INSERT INTO blobs VALUES (", writer, ", ", any_digest(), ", true)");
    if (kind < 80) return Cat("SAVEPOINT s; DELETE FROM part", writer, "; ROLLBACK TO s");
    if (kind < 110) return "UPDATE blobs SET is_live = NOT is_live" + one_row;
    if (kind < 130) return Cat("UPDATE blobs SET digest = ", any_digest(), one_row);
    return "DELETE FROM blobs" + one_row;
  }

  void Step(uint64_t writer, std::mt19937_64& random, Sql& sql) {
    constexpr std::array kLevels = {"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"};
    sql(Cat("BEGIN ISOLATION LEVEL ", kLevels.at(random() % 3)));
    for (uint64_t left = 1 + (random() % 4); left > 0; --left) sql(RandomStatement(writer, random));
    sql(random() % 5 == 0 ? "ROLLBACK" : "COMMIT");

    const uint64_t first = writer * kDigestsEach;
    const std::string truth =
        sql(Cat("SELECT string_agg((", Hex("i"), " IN (SELECT digest FROM part", writer,
                " WHERE is_live))::int::text, '' ORDER BY i) FROM generate_series(", first, ", ",
                first + kDigestsEach - 1, ") i"));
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
};

TEST_F(AttachModel, LatestAlwaysEqualsTheTable) {
  app("CREATE TABLE blobs (writer int, digest text, is_live boolean) PARTITION BY LIST (writer)");
  for (uint64_t i = 0; i < kWriters; ++i)
    app(Cat("CREATE TABLE part", i, " PARTITION OF blobs FOR VALUES IN (", i, ")"));
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "is_live"})));
  Serve();
  Serve();
  {
    std::list<Loop> writers;
    for (uint64_t i = 0; i < kWriters; ++i) {
      writers.emplace_back([this, i, random = std::mt19937_64(i),
                            sql = std::make_shared<Sql>(db.url("app"))](uint64_t) mutable {
        Step(i, random, *sql);
      });
    }
    writers.front().AwaitSteps(300);
  }
  EXPECT_TRUE(Prints(Admin({"reconcile"}), "0 missing, 0 surplus"));
  EXPECT_THAT(db.log(), Not(HasSubstr("deadlock")));
}

}  // namespace

}  // namespace artifact_bloom
