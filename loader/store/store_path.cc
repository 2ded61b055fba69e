#include "loader/store/store_path.h"

#include <array>
#include <string>

namespace artifact_bloom {
namespace {

using Verdict = std::optional<StatusOr<Digest>>;

// The last components of a path, the file's name first, in lower case.
using Tail = std::array<std::string, 5>;

Tail TailOf(std::string_view path) {
  Tail tail;
  for (std::string& component : tail) {
    const size_t slash = path.find_last_of("/\\");
    component = ToLower(path.substr(slash + 1));
    // A listing puts dates and sizes before the path.
    component.erase(0, component.find_last_of(" \t") + 1);
    if (slash == std::string_view::npos) break;
    path = path.substr(0, slash);
  }
  return tail;
}

bool IsShard(std::string_view name) { return name.size() == 2 && IsHex(name); }
bool IsHashLike(std::string_view name) { return name.size() >= 32 && IsHex(name); }

Verdict FromRegistry(const Tail& tail) {
  const bool is_registry = tail[0] == "data" && IsShard(tail[2]) && tail[4] == "blobs";
  const std::string& hex = tail[is_registry ? 1 : 0];
  if ((!is_registry && tail[2] != "blobs") || !IsHashLike(hex)) return std::nullopt;
  const std::string& algorithm = tail[is_registry ? 3 : 1];
  if (!algorithm.starts_with("sha") && !algorithm.starts_with("blake")) return std::nullopt;
  return ParseDigestText(algorithm + ":" + hex);
}

Verdict FromBazel(const Tail& tail) {
  const size_t kind = IsShard(tail[1]) ? 2 : 1;
  if (tail[kind] != "cas" && tail[kind] != "cas.v2") return std::nullopt;
  // bazel-remote appends the size and a random number.
  const std::string hex =
      tail[0].substr(0, tail[kind] == "cas" ? std::string::npos : tail[0].find('-'));
  if (!IsHashLike(hex)) return std::nullopt;
  return ParseDigestText(tail[kind + 1] == "blake3" ? "blake3:" + hex : hex);
}

Verdict FromLfs(const Tail& tail) {
  if (!IsShard(tail[1]) || !IsShard(tail[2]) || !IsHashLike(tail[0])) return std::nullopt;
  const std::string prefix = tail[2] + tail[1];
  const bool is_in_lfs = tail[3].contains("lfs") || tail[4] == "lfs";
  if (tail[2] == "ac" && tail[0].starts_with(tail[1]) && tail[0].size() != 60 && !is_in_lfs) {
    return std::nullopt;  // A Bazel action key.
  }
  if (tail[0].size() == 60) return ParseDigestText(prefix + tail[0]);
  if (tail[0].starts_with(prefix) && (tail[0].size() == 64 || is_in_lfs)) {
    return ParseDigestText(tail[0]);
  }
  return std::nullopt;
}

Verdict FromPulp(const Tail& tail) {
  const bool is_in_pulp = tail[2] == "artifact" || tail[3] == "artifact";
  if (!is_in_pulp || !IsShard(tail[1]) || !IsHashLike(tail[0])) return std::nullopt;
  return ParseDigestText(tail[1] + tail[0]);
}

bool IsActionKey(const Tail& tail) {
  const std::string& kind =
      tail[IsShard(tail[1]) && !tail[2].empty() && tail[0].starts_with(tail[1]) ? 2 : 1];
  return (kind == "ac" || kind == "ac.v2" || kind == "raw" || kind == "raw.v2") &&
         IsHashLike(std::string_view(tail[0]).substr(0, 64));
}

}  // namespace

std::optional<StatusOr<Digest>> DigestOfStorePath(std::string_view path) {
  const Tail tail = TailOf(path);
  for (const auto rule : {FromRegistry, FromBazel, FromLfs}) {
    if (Verdict verdict = rule(tail)) return verdict;
  }
  return tail[2] == "ac" ? std::nullopt : FromPulp(tail);
}

bool IsActionCachePath(std::string_view path) { return IsActionKey(TailOf(path)); }

}  // namespace artifact_bloom
