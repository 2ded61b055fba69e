#include "tests/harness/registry.h"

#include <random>

#include "bench/service/bench.h"

namespace artifact_bloom {
namespace {

// The sizes of a small application's layers, with content that does not compress.
Strings NewLayers(std::mt19937_64& random) {
  Strings layers;
  for (const size_t kibibytes : {30'000, 15'000, 5000, 100, 1}) {
    std::vector<uint64_t> words(kibibytes * 1024 / sizeof(uint64_t));
    std::ranges::generate(words, std::ref(random));
    layers.emplace_back(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes());
  }
  return layers;
}

}  // namespace

// It needs the guard, skopeo and crane, which scripts/bench provides for this part.
void BenchRegistry(const BenchOptions& options, const Postgres& db) {
  const TempDir root;
  const Server server({"--database", NewDatabase(db, "registry")});
  server.AwaitFilter();
  const DockerRegistry registry(Cat("filesystem: {rootdirectory: '", root.path(), "'}"));
  const RegistryGuard guard(registry, server.address(), {});
  const std::array users = {RegistryUser(guard.address()), RegistryUser(registry.address())};
  std::mt19937_64 random(1);
  const std::array<const char*, 3> rows = {"a push by skopeo", "a push by crane",
                                           "a pull by crane"};
  std::array<std::array<std::vector<double>, 2>, 3> seconds;
  for (int turn = 0; turn < 2 * options.rounds; ++turn) {
    const RegistryUser& user = users[turn % 2];
    const auto time = [&](size_t row, const std::function<std::string()>& work) {
      std::string failure;
      seconds[row][turn % 2].push_back(SecondsFor([&] { failure = work(); }));
      if (!failure.empty()) throw std::runtime_error(failure);
    };
    const auto failure_of = [](const Outcome& push) { return push.exit_code == 0 ? "" : push.err; };
    const std::string name = Cat("app:", turn);
    const OciImage first(name, {NewLayers(random)});
    const OciImage second(name, {NewLayers(random)});
    time(0, [&] { return failure_of(user.PushWithSkopeo(first, name)); });
    time(1, [&] { return failure_of(user.PushWithCrane(second, name)); });
    time(2, [&] { return user.Pull(name, second); });
  }
  PrintHeader({"An image of 50 MB in five layers", "Through the guard, s", "Without it", "Ratio"});
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto& [guarded, direct] = seconds[row];
    PrintRow({rows[row], Short(Median(guarded)), Short(Median(direct)),
              Short(Median(guarded) / Median(direct))});
  }
}

}  // namespace artifact_bloom
