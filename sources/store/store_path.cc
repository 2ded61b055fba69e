#include "sources/store/store_path.h"

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace artifact_bloom {
namespace {

using Kind = StorePath::Kind;
using Verdict = std::optional<StorePath>;

// The last components of a path, the file's name first, in lower case.
using Tail = std::array<std::string_view, 5>;

Tail TailOf(std::string_view path) {
  Tail tail;
  for (std::string_view& component : tail) {
    size_t start = path.size();
    while (start > 0 && path[start - 1] != '/' && path[start - 1] != '\\') --start;
    component = path.substr(start);
    if (start == 0) break;
    path = path.substr(0, start - 1);
  }
  return tail;
}

bool IsShard(std::string_view name) { return name.size() == 2 && IsHex(name); }

// A whole digest, or one that is cut or has a wrong character. Not a temporary file beside one.
bool IsHashLike(std::string_view name) {
  const auto hex = std::ranges::count_if(name, [](char c) { return absl::ascii_isxdigit(c); });
  return (name.size() > 2 && hex == std::ssize(name)) ||
         (name.size() == 2 * Digest::kSize && hex >= 60);
}

// For digits whose place in a store says that they are of the algorithm `label`.
StatusOr<Digest> ParseStored(std::string_view label, std::string_view hex, Algorithm wanted) {
  return label == wanted.name() ? wanted.Parse(hex) : wanted.Parse(Cat(label, ":", hex));
}

Verdict FromRegistry(const Tail& tail, Algorithm wanted) {
  const bool is_data = !tail[0].empty() && std::string_view("data").starts_with(tail[0]) &&
                       IsShard(tail[2]) && tail[4] == "blobs";
  if (tail[0] == "data" && !is_data && IsHashLike(tail[1]) && IsShard(tail[2]) &&
      tail[3] == "sha256") {
    // Its folders would pass for Quay's files, even those that have lost their data.
    return StorePath{Kind::kContent,
                     InvalidArgument("list a registry from above its folder blobs")};
  }
  const bool is_sharded = !is_data && IsShard(tail[1]) && tail[2] == "sha256";
  const std::string_view hex = tail[is_data ? 1 : 0];
  const std::string_view algorithm = is_sharded ? tail[2] : tail[is_data ? 3 : 1];
  if ((!is_data && !is_sharded && tail[2] != "blobs") || !IsHashLike(hex) ||
      (!algorithm.starts_with("sha") && !algorithm.starts_with("blake"))) {
    return std::nullopt;
  }
  if (is_data && tail[0] != "data") return StorePath{Kind::kContent, DataLoss("it is cut short")};
  StatusOr<Digest> digest = ParseStored(algorithm, hex, wanted);
  // Quay has a file where a registry has a folder, which may outlive its data.
  if (is_sharded && tail[3] == "blobs" && digest.ok()) return StorePath{};
  return StorePath{Kind::kContent, std::move(digest)};
}

// A listing of a registry shows the folders that hold its blobs, and their names are digests.
bool IsRegistryFolder(std::string_view path) {
  const Tail tail = TailOf(path);
  return (tail[3] == "blobs" && tail[2] == "sha256" && IsShard(tail[1])) ||
         (tail[1] == "sha256" &&
          (tail[2] == "_layers" || tail[2] == "revisions" || tail[2] == "index"));
}

Verdict FromBazel(const Tail& tail, Algorithm wanted) {
  const size_t kind = IsShard(tail[1]) ? 2 : 1;
  if (tail[kind] != "cas" && tail[kind] != "cas.v2") return std::nullopt;
  // bazel-remote appends the size and a random number.
  const std::string_view hex =
      tail[0].substr(0, tail[kind] == "cas" ? std::string_view::npos : tail[0].find('-'));
  if (!IsHashLike(hex)) return std::nullopt;
  return StorePath{Kind::kBazelContent,
                   ParseStored(tail[kind + 1] == "blake3" ? "blake3" : "sha256", hex, wanted)};
}

Verdict FromLfs(const Tail& tail, Algorithm wanted) {
  if (!IsShard(tail[1]) || !IsShard(tail[2]) || !IsHashLike(tail[0])) return std::nullopt;
  const std::string prefix = Cat(tail[2], tail[1]);
  const bool is_in_lfs = tail[3].contains("lfs") || tail[4] == "lfs";
  if (tail[0].size() == 60)
    return StorePath{Kind::kContent, ParseStored("sha256", Cat(prefix, tail[0]), wanted)};
  if (!tail[0].starts_with(prefix)) return std::nullopt;
  const Kind bare = prefix == "acac" ? Kind::kActionKeyOrLfsContent : Kind::kLfsContent;
  return StorePath{is_in_lfs ? Kind::kContent : bare, ParseStored("sha256", tail[0], wanted)};
}

Verdict FromActionCache(const Tail& tail, Algorithm /*wanted*/) {
  const bool is_sharded = IsShard(tail[1]) && !tail[2].empty() && tail[0].starts_with(tail[1]);
  const std::string_view kind = tail[is_sharded ? 2 : 1];
  const bool is_key = (kind == "ac" || kind == "ac.v2" || kind == "raw" || kind == "raw.v2") &&
                      tail[0].size() >= 64 && IsHex(tail[0].substr(0, 64));
  return is_key ? Verdict(StorePath{Kind::kActionKey}) : std::nullopt;
}

Verdict FromPulp(const Tail& tail, Algorithm wanted) {
  const bool is_in_pulp = tail[2] == "artifact" || tail[3] == "artifact";
  if (!is_in_pulp || !IsShard(tail[1]) || !IsHashLike(tail[0])) return std::nullopt;
  return StorePath{Kind::kContent, ParseStored("sha256", Cat(tail[1], tail[0]), wanted)};
}

}  // namespace

StorePath StorePath::Parse(std::string_view path, Algorithm algorithm) {
  std::string lower = ToLower(path.contains("://") ? path.substr(0, path.find('?')) : path);
  // S3 Inventory escapes its keys.
  if (lower.contains('%')) lower = absl::StrReplaceAll(lower, {{"%2f", "/"}});
  const Tail tail = TailOf(lower);
  for (const auto rule : {FromRegistry, FromBazel, FromLfs, FromActionCache, FromPulp}) {
    if (Verdict verdict = rule(tail, algorithm)) return *std::move(verdict);
  }
  return {};
}

bool IsFolderOfCopies(std::string_view name) {
  // Those of NetApp, snapper, ZFS, CephFS, Synology, QNAP, Syncthing, macOS, Windows and fsck.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {".snapshot", "~snapshot", ".snapshots", ".zfs", ".snap", "#snapshot", "#recycle", "@Recycle",
       "@Recently-Snapshot", ".stversions", ".Trash", ".Trashes", "$RECYCLE.BIN",
       "System Volume Information", "lost+found"});
  return name.starts_with(".Trash-") || std::ranges::count(kNames, name) > 0;
}

bool IsBelowFolderOfCopies(std::string_view path) {
  for (size_t slash = 0; (slash = path.find_first_of("/\\")) != std::string_view::npos;) {
    if (IsFolderOfCopies(path.substr(0, slash))) return true;
    path.remove_prefix(slash + 1);
  }
  return false;
}

Status EmptyFile() { return DataLoss("the file is empty"); }

std::string WithPlainSlashes(std::string_view path) {
  return absl::StrReplaceAll(std::string(path), {{"\\", "/"}, {"%2F", "/"}, {"%2f", "/"}});
}

StatusOr<StorePath> StoreReader::Classify(std::string_view path) {
  const Layouts& layouts = out_.options().layouts;
  if (layouts.empty()) return StorePath::Parse(path, layouts.algorithm());
  const std::string listed = root_ ? "" : WithPlainSlashes(path);
  const auto match = root_ ? layouts.MatchWhole(path.substr(std::min(root_->size(), path.size())))
                           : layouts.MatchEnd(listed);
  if (!match) return StorePath{};
  // Layouts start at the store's root, and a listing shows where that is only by its matches.
  if (!root_ && !IsBelowFolderOfCopies(listed)) {
    if (!listed_root_) listed_root_ = match->root;
    if (!match->root.starts_with(*listed_root_)) {
      return InvalidArgument("--layout matches paths below both ", Quoted(*listed_root_), " and ",
                             Quoted(match->root),
                             "; start the layout with the folder that you mean, or with */");
    }
    if (match->root != *listed_root_) return StorePath{};
  }
  return StorePath{Kind::kContent, match->digest};
}

Status StoreReader::Read(std::string_view path, const Status& flaw, std::string_view original,
                         size_t tokens) {
  StatusOr<StorePath> classified = Classify(path);
  AB_RETURN_IF_ERROR(out_.Refuse(classified.status()));
  auto& [kind, digest] = *classified;
  if (kind == Kind::kOther && tokens > 0 &&
      (root_ || (!IsRegistryFolder(path) && !IsBelowFolderOfCopies(path)))) {
    out_.unmatched().Note(root_ ? std::string(path.substr(std::min(root_->size(), path.size())))
                                : WithPlainSlashes(path),
                          out_.algorithm());
  }
  has_bazel_paths_ = has_bazel_paths_ || kind == Kind::kActionKey || kind == Kind::kBazelContent;
  has_lfs_paths_ = has_lfs_paths_ || kind == Kind::kLfsContent;
  if (kind == Kind::kOther || kind == Kind::kActionKey) {
    out_.PassOver(kind == Kind::kOther ? "other file" : "action key", tokens);
    return OkStatus();
  }
  const bool is_copy = IsBelowFolderOfCopies(path);
  if (!reads_copies_) reads_copies_ = is_copy;
  if (*reads_copies_ && !is_copy) {
    return out_.Refuse(InvalidArgument(
        "it lists a store together with its snapshots or its trash, which may hold deleted blobs; "
        "leave out folders such as .snapshot, .zfs and .Trash"));
  }
  if (is_copy && !*reads_copies_) {
    out_.PassOver("snapshot or trash", tokens);
    return OkStatus();
  }
  out_.PassOver(kFolderName, std::max<size_t>(tokens, 1) - 1);
  if (digest.ok() && !flaw.ok() && (flaw != EmptyFile() || !IsEmptyBlob(*digest))) digest = flaw;
  if (!digest.ok()) digest = WithContext(digest.status(), Printable(path.substr(0, 1024)));
  if (kind != Kind::kActionKeyOrLfsContent) return out_.Take(digest, original);
  constexpr size_t kMostWaiting = 1000;
  ambiguous_.emplace_back(std::move(digest), original.substr(0, 4096));
  return has_bazel_paths_ || has_lfs_paths_ || ambiguous_.size() > kMostWaiting ? Finish()
                                                                                : OkStatus();
}

Status StoreReader::Finish() {
  for (auto& [digest, original] : std::exchange(ambiguous_, {})) {
    if (has_bazel_paths_ && !has_lfs_paths_) {
      out_.PassOver("action key", 1);
      continue;
    }
    if (has_bazel_paths_ == has_lfs_paths_) {
      digest =
          InvalidArgument(Quoted(original),
                          " may be a Git LFS object or a Bazel action key, and the other paths "
                          "do not tell which");
    }
    AB_RETURN_IF_ERROR(out_.Take(digest, original));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
