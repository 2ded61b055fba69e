#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/input.h"
#include "cli/support/options.h"
#include "src/catalog/revision.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

// add, remove and replace: one import each.
class WriteCommand {
 public:
  explicit WriteCommand(v1::ImportMode mode) : mode_(mode) {}

  void Declare(CLI::App& app) {
    app.footer("The whole input becomes one version, or nothing changes, unless it is --in-parts.");
    input_.Declare(app);
    input_.AllowAnyOrder();
    AddCatalogOption(app, catalog_);
    if (mode_ == v1::IMPORT_MODE_REPLACE) {
      app.add_flag("--dry-run", dry_run_, "Count the changes, and make none");
      app.add_flag("--force", force_, "Allow an empty source, or the removal of more than half");
    }
    app.add_flag("--in-parts", in_parts_,
                 "Commit a large input as many small versions, so that no other write waits long");
    AddParsed(app, "--write-id", "HEX", "Repeat a write whose outcome is unknown, within an hour",
              [this](const std::string& hex) -> Status {
                AB_ASSIGN_OR_RETURN(write_id_, IdFromHex(hex));
                return OkStatus();
              });
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(input_.Validate());
    AB_RETURN_IF_ERROR(client_.Connect());
    // Also finds a missing server or catalog before a long input is read.
    AB_ASSIGN_OR_RETURN(const std::string identity, client_.PrepareInput(catalog_, input_));
    AB_ASSIGN_OR_RETURN(v1::ImportRequest header, Header());
    header.mutable_header()->set_catalog_identity(identity);
    v1::ImportResponse response;
    AB_ASSIGN_OR_RETURN(const InputCounts counts, Import(header, response));
    Report(counts, response);
    return 0;
  }

 private:
  StatusOr<v1::ImportRequest> Header() {
    v1::ImportRequest request;
    v1::ImportHeader& header = *request.mutable_header();
    header.set_catalog(catalog_);
    header.set_mode(mode_);
    header.set_dry_run(dry_run_);
    header.set_force(force_);
    header.set_in_parts(in_parts_);
    header.set_write_id(write_id_.data(), write_id_.size());
    if (mode_ != v1::IMPORT_MODE_REPLACE) return request;
    // Before the source is read: what is written from now on may be missing from it.
    v1::GetBaseRequest base_request;
    base_request.set_catalog(catalog_);
    v1::GetBaseResponse base;
    AB_RETURN_IF_ERROR(client_.Explain(
        client_.catalogs().GetBase(client_.NewContext().get(), base_request, &base)));
    header.set_base_version(base.catalog_version());
    header.set_base_commit_id(base.commit_id());
    header.set_base_repeat_count(base.repeat_count());
    return request;
  }

  StatusOr<InputCounts> Import(const v1::ImportRequest& header, v1::ImportResponse& response) {
    constexpr size_t kChunkBytes = 16'384 * Digest::kSize;
    Progress progress("digests read");
    const auto context = client_.NewContext();
    const auto stream = client_.catalogs().Import(context.get(), &response);
    bool is_open = stream->Write(header);
    // The server ends an import that stays silent, and a source may be slow.
    Mutex writing;
    std::jthread keep_alive([&](const std::stop_token& stop) {
      v1::ImportRequest nothing;
      nothing.mutable_digests();
      while (SleepFor(5s, stop)) {
        const MutexLock lock(writing);
        stream->Write(nothing);
      }
    });
    v1::ImportRequest chunk;
    chunk.mutable_digests()->set_algorithm(std::string(input_.algorithm().name()));
    std::string& packed = *chunk.mutable_digests()->mutable_packed();
    StatusOr<InputCounts> counts = input_.Read(progress, [&](const SourceEntry& entry) {
      packed += input_.algorithm().Bytes(entry.digest);
      if (packed.size() >= kChunkBytes) {
        const MutexLock lock(writing);
        is_open = stream->Write(chunk);
        packed.clear();
      }
      return is_open ? OkStatus() : Cancelled("the server ended the import");
    });
    keep_alive = {};
    if (counts.ok()) {
      // About as many as hold the catalog's lock for two seconds.
      constexpr uint64_t kLargeImport = 100'000;
      const bool is_large = counts->read > kLargeImport && !in_parts_ && !dry_run_;
      progress.SetLabel(is_large ? "digests being written (other writes wait; see --in-parts)"
                                 : "digests being written");
      v1::ImportRequest commit;
      commit.mutable_commit()->set_digest_count(counts->read);
      if (stream->Write(chunk)) stream->Write(commit);
    }
    // Without the commit, the server discards what it was sent.
    stream->WritesDone();
    const Status finished = client_.Explain(stream->Finish());
    if (!counts.ok() && is_open) return counts;
    AB_RETURN_IF_ERROR(counts.ok() ? WithAdviceOnRetrying(finished) : finished);
    return counts;
  }

  // For the outcome of a write whose commit was sent.
  Status WithAdviceOnRetrying(const Status& outcome) const {
    const bool is_unknown = absl::IsUnavailable(outcome) || absl::IsCancelled(outcome) ||
                            absl::IsDeadlineExceeded(outcome);
    if (!is_unknown || dry_run_) return outcome;
    const bool is_part_unknown = in_parts_ && !Cat(outcome).contains("parts were committed");
    return WithMessage(outcome,
                       Cat(outcome, is_part_unknown ? "; some parts may have been committed" : "",
                           "; to repeat the write safely, add --write-id ", ToHex(write_id_)));
  }

  void Report(const InputCounts& counts, const v1::ImportResponse& response) const {
    std::vector<std::pair<std::string, uint64_t>> figures = {{"read", counts.read}};
    if (mode_ != v1::IMPORT_MODE_REMOVE) {
      figures.emplace_back("added", response.added());
      figures.emplace_back("already present", counts.read - response.added() - response.left_out());
    }
    if (mode_ != v1::IMPORT_MODE_ADD) figures.emplace_back("removed", response.removed());
    if (mode_ == v1::IMPORT_MODE_REMOVE)
      figures.emplace_back("already absent", counts.read - response.removed());
    figures.emplace_back("skipped", counts.skipped);
    if (response.left_out() > 0) {
      figures.emplace_back("left out", response.left_out());
      std::cerr << "a collector has deleted " << WithCommas(response.left_out())
                << " of these blobs or found them missing, so they stay absent; upload any that "
                   "are needed again\n";
    }

    nlohmann::ordered_json json = {{"catalog", catalog_},
                                   {"catalog_version", response.catalog_version()},
                                   {"commit_id", ToHex(AsBytes(response.commit_id()))}};
    if (mode_ == v1::IMPORT_MODE_REPLACE) json["dry_run"] = dry_run_;
    std::string text;
    for (auto [name, count] : figures) {
      text += Cat(text.empty() ? "" : ", ", name, " ", count);
      std::ranges::replace(name, ' ', '_');
      json[name] = count;
    }
    json["passed_over"] = nlohmann::ordered_json::object();
    for (const auto& [reason, count] : counts.passed_over) json["passed_over"][reason] = count;
    if (counts.unmatched > 0) json["unmatched_files"] = counts.unmatched;
    text = Cat(dry_run_ ? "dry run: " : "", text, "; catalog ", catalog_, " is at version ",
               response.catalog_version());
    std::cout << (as_json_ ? json.dump() : text) << '\n';
    if (!response.warning().empty())
      std::cerr << "a real run would be refused: " << response.warning() << '\n';
  }

  const v1::ImportMode mode_;
  Client client_;
  Input input_;
  std::string catalog_{kDefaultCatalog};
  RandomId write_id_ = NewRandomId();
  bool dry_run_ = false;
  bool force_ = false;
  bool in_parts_ = false;
  bool as_json_ = false;
};

}  // namespace

void AddWrites(CLI::App& app, Action& action) {
  AddCommand<WriteCommand>(app, action, "add", "Add digests to a catalog", v1::IMPORT_MODE_ADD);
  AddCommand<WriteCommand>(app, action, "remove", "Remove digests from a catalog",
                           v1::IMPORT_MODE_REMOVE);
  AddCommand<WriteCommand>(app, action, "replace",
                           "Make a catalog equal to a source, but keep what is added meanwhile",
                           v1::IMPORT_MODE_REPLACE);
}

}  // namespace artifact_bloom
