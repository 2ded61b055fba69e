#include "cli/collector/report.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace artifact_bloom {
namespace {

void Remark(std::string_view what, uint64_t count, std::string_view consequence) {
  if (count > 0) std::cerr << what << ": " << WithCommas(count) << "; " << consequence << '\n';
}

}  // namespace

Status CollectionReport::Show(std::span<const Digest> digests, std::string_view word) {
  for (const Digest& digest : digests) {
    if (!as_json_) {
      std::cout << algorithm_.Text(digest) << '\t' << word << '\n';
      continue;
    }
    const nlohmann::ordered_json entry = {{"digest", algorithm_.Text(digest)}, {"verdict", word}};
    AB_RETURN_IF_ERROR(
        json_digests_.Append(Cat(std::exchange(has_digests_, true) ? "," : "", entry.dump())));
  }
  return OkStatus();
}

Status CollectionReport::Finish(const v1::CollectionState& state, const StoreFindings& findings) {
  if (as_json_) {
    AB_RETURN_IF_ERROR(PrintJson(state, findings));
  } else if (is_dry_run_) {
    std::cout << "dry run: would retire " << state.retired() << ", and finish "
              << state.old_claim_count() << " old claims; would revive " << state.revived()
              << ", and delete " << state.deleted() << " in all\n";
  } else {
    std::cout << "retired " << state.retired() << ", revived " << state.revived() << ", deleted "
              << state.deleted() << "; catalog " << catalog_ << " is at version "
              << state.catalog_version() << '\n';
  }
  if (prints_freed_bytes_ && !as_json_) {
    std::cout << (is_dry_run_ ? "the garbage takes " : "freed ")
              << HumanBytes(freed_bytes_.value_or(0)) << '\n';
  }
  PrintRemarks(state);
  return OkStatus();
}

Status CollectionReport::PrintJson(const v1::CollectionState& state,
                                   const StoreFindings& findings) {
  nlohmann::ordered_json json = {{"catalog", catalog_},
                                 {"catalog_version", state.catalog_version()},
                                 {"commit_id", ToHex(AsBytes(state.commit_id()))},
                                 {"dry_run", is_dry_run_},
                                 {"retired", state.retired()},
                                 {"revived", state.revived()},
                                 {"deleted", state.deleted()},
                                 {"lost", state.lost()},
                                 {"missing", state.missing()},
                                 {"waiting", state.waiting()},
                                 {"awaited_leases", state.awaited_leases()},
                                 {"old_claims", state.old_claim_count()},
                                 {"held_claims", state.held_claim_count()},
                                 {"uncatalogued", state.uncatalogued()},
                                 {"unknown_references", state.unknown_references()},
                                 {"stray_files", findings.strays}};
  if (freed_bytes_) json["freed_bytes"] = *freed_bytes_;
  if (is_dry_run_) json["garbage"] = state.retired();
  // The digests may be too many for memory, so they follow the other members as text.
  std::string members = json.dump();
  members.pop_back();
  std::cout << members << R"(,"digests":[)";
  AB_RETURN_IF_ERROR(json_digests_.Print());
  std::cout << "]}\n";
  return OkStatus();
}

void CollectionReport::PrintRemarks(const v1::CollectionState& state) const {
  if (!is_dry_run_) {
    Remark("retired digests that wait", state.waiting(),
           "a later run deletes their blobs, once the grace and the older leases have ended");
    Remark("leases that are still open", state.awaited_leases(),
           "what they hold up stays retired for the next run");
  }
  Remark("digests that stay claimed", state.held_claim_count(),
         "a collector fell silent while it was deleting them, so they are kept for 24 hours, or "
         "until a run with --take-over");
  Remark("references that name nothing", state.unknown_references(), "they are only counted");
  Remark("blobs that are referenced and stored, but not in the catalog", state.uncatalogued(),
         "if they are whole, 'artifact-bloom add --from' makes them present");
  Remark("digests whose blobs the store lacks", state.missing(),
         is_dry_run_ ? "a real run makes them absent" : "they are absent now");
  Remark("blobs that are lost", state.lost(),
         "something refers to them, and the store lacks them, so upload them again");
  if (!state.warning().empty())
    std::cerr << "a real run would be refused: " << Printable(state.warning()) << '\n';
}

void PrintFindings(const StoreFindings& findings, bool suggests_layout) {
  Remark("stray files in the store", findings.strays, "they are no blobs, and are left alone");
  if (suggests_layout && findings.unmatched.count() > 0)
    std::cerr << findings.unmatched.Describe() << '\n';
  Remark("blobs behind a symbolic link", findings.behind_links,
         "deleting follows no link, so they are never collected");
}

}  // namespace artifact_bloom
