#include "loader/change_log.h"
#include "postgres/admin.h"
#include "postgres/attach/attach.h"
#include "postgres/attach/attachment_store.h"
#include "postgres/heads.h"
#include "postgres/history_reader.h"
#include "postgres/lookup.h"
#include "postgres/writer.h"
#include "tests/conformance/backend.h"
#include "tests/harness/postgres.h"

namespace artifact_bloom {
namespace {

class PostgresBackend final : public ConformingBackend {
 public:
  PostgresBackend() {
    for (const char* catalog : {"default", "other"}) db_(InitScript({catalog}));
  }

  Storage storage() override {
    return {lookup_, change_log_, writer_, admin_, heads_, attachment_store_, history_reader_};
  }
  void SetLocked(bool is_locked) override {
    holder_(is_locked ? "BEGIN; SAVEPOINT s; SELECT artifact_bloom.add('default', '{}'); RELEASE s"
                      : "ROLLBACK");
  }
  void Attach() override {
    db_("CREATE TABLE blobs (digest bytea)");
    EXPECT_TRUE(IsOk(artifact_bloom::Attach(*Session::Open(address_).value(),
                                            {{"other"}, "blobs", "digest"}, 1s)));
  }
  void ChangeRows(const Digest& digest, int count, bool fires_trigger) override {
    const std::string value = Cat("'\\x", digest.Hex(), "'");
    db_(Cat(count > 0
                ? Cat("INSERT INTO blobs VALUES (", value, ")")
                : Cat("DELETE FROM blobs WHERE ctid = (SELECT min(ctid) FROM blobs WHERE digest = ",
                      value, ")"),
            fires_trigger
                ? ""
                : "; DELETE FROM artifact_bloom.journal WHERE writer = pg_current_xact_id()"));
  }
  void Truncate() override { db_("TRUNCATE blobs"); }

 private:
  const Postgres db_;
  const DatabaseAddress address_ = DatabaseAddress::Parse(db_.url()).value();
  Sql holder_{db_.url()};
  Cluster cluster_{address_, {}, {}};
  PostgresLookup lookup_{cluster_};
  PostgresChangeLog change_log_{cluster_, 2};
  PostgresWriter writer_{cluster_.primary()};
  PostgresAdmin admin_{cluster_.primary()};
  PostgresHeadStore heads_{cluster_.primary()};
  PostgresAttachmentStore attachment_store_{cluster_.primary()};
  PostgresHistoryReader history_reader_{cluster_.primary()};
};

std::unique_ptr<ConformingBackend> NewPostgresBackend() {
  return std::make_unique<PostgresBackend>();
}

INSTANTIATE_TEST_SUITE_P(Postgres, Conformance, testing::Values(NewPostgresBackend));

}  // namespace

}  // namespace artifact_bloom
