#include <absl/container/flat_hash_set.h>
#include <libpq-fe.h>

#include "bench/service/peers.h"
#include "bench/service/socket_peer.h"
#include "postgres/client/values.h"

namespace artifact_bloom {
namespace {

class PostgresClient final : public SocketPeer {
 public:
  PostgresClient(const std::string& url, size_t connections, PostgresCall call)
      : inserts_(call == PostgresCall::kInsert) {
    // One value comes back sooner than a row for each digest.
    const char* for_many =
        call == PostgresCall::kProtect
            ? "WITH found AS (UPDATE protected SET used = now() WHERE digest = ANY ($1) RETURNING "
              "digest) SELECT string_agg(digest, '') FROM found"
            : "SELECT string_agg(digest, '') FROM plain WHERE digest = ANY ($1)";
    while (connections_.size() < connections) {
      PGconn* connection = connections_.emplace_back(PQconnectdb(url.c_str()), PQfinish).get();
      const Rows prepared(PQexec(
          connection, Cat("SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET "
                          "enable_bitmapscan = off;"
                          "PREPARE add (bytea) AS INSERT INTO plain VALUES ($1);"
                          "PREPARE one (bytea) AS SELECT digest FROM plain WHERE digest = $1;"
                          "PREPARE many (bytea[]) AS ",
                          for_many)
                          .c_str()));
      if (PQresultStatus(prepared.get()) != PGRES_COMMAND_OK ||
          PQenterPipelineMode(connection) != 1) {
        throw std::runtime_error(PQerrorMessage(connection));
      }
      AddSocket(PQsocket(connection));
    }
  }

  bool gives_answers() const override { return !inserts_; }

 private:
  void Queue(size_t connection, std::span<const Digest> digests) override {
    const std::optional<Param> array =
        digests.size() == 1 ? std::nullopt : std::optional<Param>(digests);
    const char* value = array ? array->data() : AsPacked(digests).data();
    const int size = array ? array->size() : static_cast<int>(Digest::kSize);
    const int binary = 1;
    const char* for_one = inserts_ ? "add" : "one";
    PQsendQueryPrepared(connections_[connection].get(), array ? "many" : for_one, 1, &value, &size,
                        &binary, binary);
    PQpipelineSync(connections_[connection].get());
  }

  void Flush(size_t /*connection*/) override {}
  void Read(size_t connection) override { PQconsumeInput(connections_[connection].get()); }

  bool TakeReply(size_t index, std::span<const Digest> asked,
                 std::vector<uint8_t>& exists) override {
    PGconn* connection = connections_[index].get();
    if (PQisBusy(connection) != 0) return false;
    const Rows rows(PQgetResult(connection));
    if (PQresultStatus(rows.get()) != (inserts_ ? PGRES_COMMAND_OK : PGRES_TUPLES_OK))
      throw std::runtime_error(PQerrorMessage(connection));
    // The end of the query's results, and then its sync.
    for (int i = 0; i < 2; ++i) PQclear(PQgetResult(connection));
    const std::span<const Digest> present =
        AsDigests(rows.size() == 0 ? ""
                                   : std::string_view(PQgetvalue(rows.get(), 0, 0),
                                                      PQgetlength(rows.get(), 0, 0)));
    const absl::flat_hash_set<Digest> found(present.begin(), present.end());
    exists.clear();
    for (const Digest& digest : asked) exists.push_back(found.contains(digest) ? 1 : 0);
    return true;
  }

  const bool inserts_;
  std::vector<std::unique_ptr<PGconn, void (*)(PGconn*)>> connections_;
};

}  // namespace

std::unique_ptr<Peer> PostgresPeer(const std::string& url, size_t connections, PostgresCall call) {
  return std::make_unique<PostgresClient>(url, connections, call);
}

}  // namespace artifact_bloom
