#include "sources/collection/blob_index.h"

namespace artifact_bloom {

// Rows are only appended, and indexes are built afterwards by sorting. Keeping them up to date
// would cost a disk read for each digest.
StatusOr<BlobIndex> BlobIndex::Create() {
  AB_ASSIGN_OR_RETURN(
      ScratchDatabase database,
      ScratchDatabase::Create("CREATE TABLE blobs (digest, path, size, is_protected);"
                              "CREATE TABLE excluded (folder);"
                              "CREATE TABLE noted (digest);"
                              "CREATE TABLE queue (digest UNIQUE, path)"));
  return BlobIndex(std::move(database));
}

Status BlobIndex::Add(const Blob& blob) {
  return database_.Run("INSERT INTO blobs VALUES (?, ?, ?, ?)",
                       {AsText(blob.digest.bytes), blob.path, static_cast<int64_t>(blob.size),
                        int64_t{blob.is_protected ? 1 : 0}});
}

Status BlobIndex::Exclude(std::string_view folder) {
  return database_.Run("INSERT INTO excluded VALUES (?)", {folder});
}

Status BlobIndex::Finish(ListingSink& sink) {
  AB_RETURN_IF_ERROR(
      database_.Run("DELETE FROM blobs WHERE EXISTS (SELECT 1 FROM excluded) AND EXISTS ("
                    "SELECT 1 FROM excluded WHERE substr(path, 1, length(folder)) = folder)"));
  AB_RETURN_IF_ERROR(
      database_.Run("CREATE INDEX by_digest ON blobs (digest, size, path, is_protected)"));
  return database_.Run(
      "SELECT digest, is_protected FROM blobs", {}, [&](const ScratchDatabase::Row& row) {
        return sink.Add(
            row.Number(1) != 0 ? ListingSink::Kind::kProtected : ListingSink::Kind::kStored,
            AsDigests(row.Bytes(0)));
      });
}

StatusOr<bool> BlobIndex::HasAny(std::span<const Digest> digests) {
  for (const Digest& digest : digests) {
    StatusOr<bool> is_there =
        database_.HasRow("SELECT 1 FROM blobs WHERE digest = ?", {AsText(digest.bytes)});
    if (is_there.value_or(true)) return is_there;
  }
  return false;
}

StatusOr<std::vector<BlobIndex::Blob>> BlobIndex::CopiesOf(const Digest& digest) {
  std::vector<Blob> copies;
  AB_RETURN_IF_ERROR(database_.Run(
      "SELECT path, size FROM blobs WHERE digest = ? AND NOT is_protected", {AsText(digest.bytes)},
      [&](const ScratchDatabase::Row& row) {
        copies.push_back({digest, std::string(row.Bytes(0)), static_cast<uint64_t>(row.Number(1))});
        return OkStatus();
      }));
  return copies;
}

Status BlobIndex::NoteReferences(std::span<const Digest> digests) {
  for (const Digest& digest : digests)
    AB_RETURN_IF_ERROR(database_.Run("INSERT INTO noted VALUES (?)", {AsText(digest.bytes)}));
  return OkStatus();
}

StatusOr<std::vector<BlobIndex::Blob>> BlobIndex::TakeReferenced(uint64_t most_bytes) {
  AB_ASSIGN_OR_RETURN(std::vector<Blob> blobs, ReadQueue());
  if (!blobs.empty()) return blobs;
  // The LIMIT keeps SQLite from dropping the order, in which both indexes are walked page by page.
  AB_RETURN_IF_ERROR(database_.Run(
      "INSERT OR IGNORE INTO queue SELECT digest, path "
      "FROM (SELECT digest FROM noted ORDER BY digest LIMIT -1) CROSS JOIN blobs USING (digest) "
      "WHERE size <= ?",
      {static_cast<int64_t>(most_bytes)}));
  AB_RETURN_IF_ERROR(database_.Run("DELETE FROM noted"));
  return ReadQueue();
}

StatusOr<std::vector<BlobIndex::Blob>> BlobIndex::ReadQueue() {
  std::vector<Blob> blobs;
  AB_RETURN_IF_ERROR(database_.Run(
      "SELECT rowid, digest, path FROM queue WHERE rowid > ? ORDER BY rowid LIMIT 4096",
      {last_taken_}, [&](const ScratchDatabase::Row& row) {
        last_taken_ = row.Number(0);
        blobs.push_back({AsDigests(row.Bytes(1)).front(), std::string(row.Bytes(2))});
        return OkStatus();
      }));
  return blobs;
}

}  // namespace artifact_bloom
