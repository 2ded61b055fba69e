#include "tests/harness/postgres.h"

#include <libpq-fe.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "tests/support/samples.h"

namespace artifact_bloom {

namespace {

// Making a cluster takes longer than most tests. So what `make` leaves in the folder is kept, for
// as long as the user and the programs that it runs stay the same.
void MakeOrCopy(const std::string& folder, const Strings& programs,
                const std::function<void()>& make) {
  const std::string kind =
      Cat(BINARY_DIR "/cluster-",
          Sha256::Of(Cat(programs.front(), programs.back(), geteuid())).Hex().substr(0, 8));
  std::string builds;
  for (const std::string& program : programs)
    builds += Cat(std::filesystem::last_write_time(program).time_since_epoch().count());
  const std::string kept = Cat(kind, "/", Sha256::Of(builds).Hex().substr(0, 8));
  if (std::filesystem::exists(kept)) return void(MustExecute({"cp", "-a", kept, folder}));
  make();
  std::filesystem::create_directories(kind);
  std::error_code ignored;
  for (const auto& outdated : std::filesystem::directory_iterator(kind)) {
    if (!outdated.path().native().starts_with(kept)) std::filesystem::remove_all(outdated, ignored);
  }
  const std::string copy = Cat(kept, "-", getpid());
  MustExecute({"cp", "-a", folder, copy});
  // Another test may have been quicker.
  if (rename(copy.c_str(), kept.c_str()) != 0) std::filesystem::remove_all(copy);
}

void MakeCluster(const std::string& folder) {
  const std::string initdb = Postgres::Program("initdb");
  MakeOrCopy(folder, {initdb}, [&] {
    MustExecute({initdb, "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8",
                 "--locale=C", folder},
                {.unprivileged = true});
  });
}

}  // namespace

Sql::Sql(const std::string& url) {
  static const std::atomic<uint64_t> kNoOutages = 0;
  connection_ = Connection::Open(url, kNoOutages).value();
}

StatusOr<std::string> Sql::Try(const std::string& statements) {
  AB_ASSIGN_OR_RETURN(const Rows rows, connection_->QueryAsText(statements, {}));
  return rows.size() == 0 || PQnfields(rows.get()) == 0 ? "" : PQgetvalue(rows.get(), 0, 0);
}

std::string Sql::operator()(const std::string& statements) {
  const StatusOr<std::string> value = Try(statements);
  if (!value.ok())
    throw std::runtime_error(Cat(value.status(), " in: ", statements.substr(0, 500)));
  return *value;
}

std::string SqlArray(std::span<const Digest> digests) {
  std::string list;
  for (const Digest& digest : digests)
    list += Cat(list.empty() ? "" : ",", "'\\x", digest.Hex(), "'");
  return Cat("ARRAY[", list, "]::bytea[]");
}

std::string SqlSample(std::string_view prefix) {
  return Cat("sha256(('", prefix, ":' || i)::bytea)");
}

std::string SqlSamples(std::string_view prefix, uint64_t count, uint64_t first) {
  return Cat("ARRAY(SELECT ", SqlSample(prefix), " FROM generate_series(", first, ", ",
             first + count - 1, ") i)");
}

std::string Postgres::Program(std::string_view name) {
  const char* chosen = secure_getenv("ARTIFACT_BLOOM_TEST_POSTGRES");
  static const std::string kFolder(
      chosen != nullptr ? chosen : Trim(MustExecute({"pg_config", "--bindir"})));
  return Cat(kFolder, "/", name);
}

std::string Postgres::UrlAt(int port, std::string_view user) {
  return Cat("postgresql://", user, "@", LoopbackAddress(port), "/postgres");
}

Postgres::Postgres(Strings settings) : settings_(std::move(settings)) {
  MakeUnprivileged(folder_.path());
  MakeCluster(folder_ / "data");
  Start();
}

Postgres::Postgres(const InitializedBy& init) {
  MakeUnprivileged(folder_.path());
  MakeOrCopy(folder_ / "data", {Program("initdb"), init.program}, [&] {
    MakeCluster(folder_ / "data");
    Start();
    MustExecute({init.program, "init", "--database", url()});
    Stop();
  });
  Start();
}

Postgres::Postgres(ReplicaOf source) {
  MakeUnprivileged(folder_.path());
  MustExecute({Program("pg_basebackup"), "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
               "-d", source.primary.url(), "-D", folder_ / "data"},
              {.unprivileged = true});
  Start();
}

Postgres::~Postgres() {
  Thaw();
  server_->Stop(SIGQUIT);
}

void Postgres::Start(const Strings& environment) {
  Strings command = {
      Program("postgres"), "-D", folder_ / "data", "-h", "127.0.0.1", "-p", Cat(port_), "-k", ""};
  for (const std::string& setting : Strings{"fsync=off"} + settings_)
    command = command + Strings{"-c", setting};
  server_ =
      std::make_unique<Process>(command, Launch{.environment = environment, .unprivileged = true});
  Eventually([&] { return PQping(url().c_str()) == PQPING_OK || !server_->IsRunning(); });
  if (!server_->IsRunning()) throw std::runtime_error("PostgreSQL did not start: " + log());
}

void Postgres::Stop() { server_->Stop(SIGINT); }

void Postgres::Freeze() {
  kill(server_->pid(), SIGSTOP);
  frozen_ = server_->Children();
  for (const pid_t child : frozen_) kill(child, SIGSTOP);
  frozen_.push_back(server_->pid());
}

void Postgres::Thaw() {
  for (const pid_t process : std::exchange(frozen_, {})) kill(process, SIGCONT);
}

std::string Postgres::Dump() const {
  return MustExecute({Program("pg_dump"), "--clean", "--if-exists", url()});
}

void Postgres::Restore(const std::string& dump) const {
  MustExecute({Program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", url()}, {.input = dump});
}

Pooler::Pooler(const Postgres& db)
    : process_(
          {"/usr/sbin/pgbouncer",
           WriteFile(folder_ / "pgbouncer.ini",
                     Cat("[databases]\npostgres = host=127.0.0.1 user=postgres port=", db.port(),
                         "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ", port_,
                         "\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
                         "default_pool_size = 5\nserver_reset_query = DISCARD ALL\n"
                         "server_reset_query_always = 1\n"))},
          {.unprivileged = true}) {
  if (!Eventually([&] { return IsListening(port_); })) throw std::runtime_error(process_.err());
}

}  // namespace artifact_bloom
