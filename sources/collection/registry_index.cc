#include "sources/collection/registry_index.h"

#include <ranges>

#include "src/digest/algorithm.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

constexpr std::string_view kRepositories = "docker/registry/v2/repositories/";

// The parts of a path after the name of its repository. No part of a name starts with "_".
std::vector<std::string_view> PartsInRepository(std::string_view path) {
  const size_t end_of_name = path.find("/_", kRepositories.size());
  if (!path.starts_with(kRepositories) || end_of_name == std::string_view::npos) return {};
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(path.substr(end_of_name + 1), '/'))
    parts.emplace_back(part);
  return parts;
}

StatusOr<std::string> ReadWhole(FileTree& tree, const std::string& path, size_t most_bytes,
                                const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(ByteStream bytes, tree.Read(path, most_bytes + 1, stop));
  return Peek(bytes, most_bytes + 1);
}

}  // namespace

StatusOr<RegistryIndex> RegistryIndex::Create(FileTree& root) {
  AB_ASSIGN_OR_RETURN(
      ScratchDatabase database,
      ScratchDatabase::Create("CREATE TABLE links (digest, path, is_revision);"
                              // Links whose content names the blob, since their path does not.
                              "CREATE TABLE naming_links (path, is_tag);"
                              "CREATE TABLE manifests (digest UNIQUE, link);"
                              "CREATE TABLE roots (digest);"
                              // Whoever keeps `holder` must keep `held`.
                              "CREATE TABLE holds (holder, held)"));
  return RegistryIndex(root, std::move(database));
}

bool RegistryIndex::IsUpload(std::string_view path) {
  const std::vector<std::string_view> parts = PartsInRepository(path);
  return !parts.empty() && parts.front() == "_uploads";
}

StatusOr<bool> RegistryIndex::Add(const std::string& path) {
  const std::vector<std::string_view> parts = PartsInRepository(path);
  if (parts.size() < 4 || parts.back() != "link") return false;
  const bool is_in_manifests = parts[0] == "_manifests";
  const bool is_in_tag = is_in_manifests && parts[1] == "tags";
  const bool is_tag = is_in_tag && parts.size() == 5 && parts[3] == "current";
  const std::optional<Digest> digest =
      parts[parts.size() - 3] == "sha256" ? DigestFromHex(parts[parts.size() - 2]) : std::nullopt;
  if (digest && !is_tag) {
    const bool is_revision = is_in_manifests && parts[1] == "revisions" && parts.size() == 5;
    AB_RETURN_IF_ERROR(database_.Run("INSERT INTO links VALUES (?, ?, ?)",
                                     {AsText(digest->bytes), path, int64_t{is_revision ? 1 : 0}}));
  } else if (is_tag || !is_in_tag) {
    // A blob that was pushed by its SHA-512 is still stored under its SHA-256, and is always kept.
    AB_RETURN_IF_ERROR(
        database_.Run("INSERT INTO naming_links VALUES (?, ?)", {path, int64_t{is_tag ? 1 : 0}}));
  }
  return true;
}

Status RegistryIndex::ListNeeded(const Options& options,
                                 const std::function<Status(const Digest&)>& take) {
  AB_RETURN_IF_ERROR(database_.Run("CREATE INDEX links_by_digest ON links (digest)"));
  AB_RETURN_IF_ERROR(
      database_.Run("INSERT INTO manifests SELECT digest, min(path) FROM links WHERE is_revision "
                    "GROUP BY digest"));
  if (!options.deletes_untagged) {
    AB_RETURN_IF_ERROR(database_.Run("INSERT INTO roots SELECT digest FROM manifests"));
    AB_RETURN_IF_ERROR(database_.Run("DELETE FROM naming_links WHERE is_tag"));
  }
  AB_RETURN_IF_ERROR(ReadNamingLinks(options));
  AB_RETURN_IF_ERROR(ReadManifests(options));
  AB_RETURN_IF_ERROR(database_.Run("CREATE INDEX holds_by_holder ON holds (holder, held)"));
  return database_.Run(
      "WITH RECURSIVE kept (digest) AS (SELECT digest FROM roots "
      "UNION SELECT held FROM kept JOIN holds ON holder = digest) SELECT digest FROM kept",
      {}, [&](const ScratchDatabase::Row& row) { return take(AsDigests(row.Bytes(0)).front()); });
}

StatusOr<std::vector<std::string>> RegistryIndex::LinksOf(const Digest& digest) {
  std::vector<std::string> paths;
  AB_RETURN_IF_ERROR(database_.Run("SELECT path FROM links WHERE digest = ?",
                                   {AsText(digest.bytes)}, [&](const ScratchDatabase::Row& row) {
                                     paths.emplace_back(row.Bytes(0));
                                     return OkStatus();
                                   }));
  return paths;
}

Status RegistryIndex::ReadNamingLinks(const Options& options) {
  for (int64_t last = 0;;) {
    std::vector<std::pair<std::string, bool>> links;
    AB_RETURN_IF_ERROR(database_.Run(
        "SELECT rowid, path, is_tag FROM naming_links WHERE rowid > ? ORDER BY rowid LIMIT 4096",
        {last}, [&](const ScratchDatabase::Row& row) {
          last = row.Number(0);
          links.emplace_back(row.Bytes(1), row.Number(2) != 0);
          return OkStatus();
        }));
    if (links.empty()) return OkStatus();
    std::vector<StatusOr<std::optional<Digest>>> named(links.size());
    ForEachInParallel(links.size(), options.concurrency,
                      [&](size_t i) { named[i] = ReadLink(links[i].first, options.stop); });
    for (size_t i = 0; i < links.size(); ++i) {
      AB_ASSIGN_OR_RETURN(const std::optional<Digest> digest, named[i]);
      if (!digest) continue;
      AB_RETURN_IF_ERROR(database_.Run("INSERT INTO roots VALUES (?)", {AsText(digest->bytes)}));
      if (links[i].second || links[i].first.contains("/_manifests/")) {
        AB_RETURN_IF_ERROR(database_.Run("INSERT OR IGNORE INTO manifests VALUES (?, '')",
                                         {AsText(digest->bytes)}));
      }
    }
  }
}

// Reading an index adds its children to the table, and so to the work.
Status RegistryIndex::ReadManifests(const Options& options) {
  for (int64_t last = 0;; options.on_progress(last)) {
    std::vector<Unread> unread;
    AB_RETURN_IF_ERROR(database_.Run(
        "SELECT rowid, digest, link FROM manifests WHERE rowid > ? ORDER BY rowid LIMIT 256",
        {last}, [&](const ScratchDatabase::Row& row) {
          last = row.Number(0);
          unread.push_back({AsDigests(row.Bytes(1)).front(), std::string(row.Bytes(2))});
          return OkStatus();
        }));
    if (unread.empty()) return OkStatus();
    std::vector<StatusOr<std::optional<ImageManifest>>> manifests(unread.size());
    ForEachInParallel(unread.size(), options.concurrency,
                      [&](size_t i) { manifests[i] = ReadManifest(unread[i], options.stop); });
    for (size_t i = 0; i < unread.size(); ++i) {
      AB_ASSIGN_OR_RETURN(const std::optional<ImageManifest> manifest, std::move(manifests[i]));
      if (manifest) AB_RETURN_IF_ERROR(Record(unread[i].digest, *manifest));
    }
  }
}

Status RegistryIndex::Record(const Digest& digest, const ImageManifest& manifest) {
  const auto hold = [this](const Digest& holder, const Digest& held) {
    return database_.Run("INSERT INTO holds VALUES (?, ?)",
                         {AsText(holder.bytes), AsText(held.bytes)});
  };
  for (const Digest& part : manifest.parts) AB_RETURN_IF_ERROR(hold(digest, part));
  for (const Digest& child : manifest.children) {
    AB_RETURN_IF_ERROR(
        database_.Run("INSERT OR IGNORE INTO manifests VALUES (?, '')", {AsText(child.bytes)}));
  }
  // A signature stays for as long as what it signs.
  return manifest.subject ? hold(*manifest.subject, digest) : OkStatus();
}

StatusOr<std::optional<Digest>> RegistryIndex::ReadLink(const std::string& path,
                                                        const std::stop_token& stop) const {
  constexpr size_t kLargestLink = 256;
  // In a folder, the registry empties a link before it writes the new content.
  constexpr int kAttempts = 20;
  for (int attempt = 1;; ++attempt) {
    const StatusOr<std::string> content = ReadWhole(*root_, path, kLargestLink, stop);
    if (absl::IsNotFound(content.status())) return std::nullopt;
    const StatusOr<Digest> digest =
        content.ok() ? ParseDigestText(Trim(*content)) : content.status();
    if (digest.ok()) return *digest;
    if (!content.ok() || attempt == kAttempts || !SleepFor(100ms, stop))
      return WithContext(digest.status(), "cannot read the link ", root_->NameOf(path));
  }
}

StatusOr<std::optional<ImageManifest>> RegistryIndex::ReadManifest(
    const Unread& unread, const std::stop_token& stop) const {
  const std::string hex = unread.digest.Hex();
  const std::string path = Cat(kFolder, "blobs/sha256/", hex.substr(0, 2), "/", hex, "/data");
  const auto refuse = [&](const Status& cause) {
    return FailedPrecondition(
        "cannot read the manifest ", root_->NameOf(path), ": ", cause,
        "; its layers are unknown, so nothing is deleted until you restore it or push it again",
        unread.link.empty() ? "" : Cat(", or give it up by removing ", root_->NameOf(unread.link)));
  };
  const StatusOr<std::string> content = ReadWhole(*root_, path, ImageManifest::kLargest, stop);
  if (absl::IsNotFound(content.status())) {
    // An index may name a child that the registry never had.
    if (unread.link.empty() || absl::IsNotFound(ReadWhole(*root_, unread.link, 1, stop).status()))
      return std::nullopt;
    return refuse(NotFound("it is missing"));
  }
  if (!content.ok()) return refuse(content.status());
  if (content->size() > ImageManifest::kLargest) return refuse(DataLoss("it is larger than 4 MiB"));
  if (Sha256::Of(*content) != unread.digest)
    return refuse(DataLoss("it does not have the digest of its name"));
  StatusOr<ImageManifest> manifest = ImageManifest::Parse(*content);
  if (!manifest.ok()) return refuse(manifest.status());
  return *std::move(manifest);
}

}  // namespace artifact_bloom
