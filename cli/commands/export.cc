#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/held_output.h"
#include "cli/support/input.h"
#include "cli/support/options.h"
#include "platform/distinct_digests.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

// One version of a catalog, and the options that choose it.
class CatalogExport {
 public:
  void Declare(CLI::App& app) {
    AddCatalogOption(app, catalog_);
    AddVersionOption(app, "--at", "Read this version, not the latest", [this](uint64_t version) {
      request_.mutable_consistency()->set_at_version(version);
    });
    AddCommitIdOption(app, "The commit id that --at must have", [this](const std::string& id) {
      request_.mutable_consistency()->set_commit_id(id);
    })->needs("--at");
    client_.Declare(app);
  }

  Client& client() { return client_; }

  Status PrepareInput(Input& input) {
    AB_ASSIGN_OR_RETURN(*request_.mutable_catalog_identity(),
                        client_.PrepareInput(catalog_, input));
    return OkStatus();
  }

  // It is known once the first page has come.
  Algorithm algorithm() const { return algorithm_; }

  // Visits the digests in ascending order.
  Status Read(Progress& progress, const std::function<Status(const Digest&)>& visit) {
    request_.set_catalog(catalog_);
    const auto context = client_.NewContext();
    const auto stream = client_.catalogs().Export(context.get(), request_);
    uint64_t count = 0;
    return client_.ReadStream(*context, *stream, [&](const v1::ExportResponse& page) {
      AB_ASSIGN_OR_RETURN(algorithm_, Algorithm::Named(page.algorithm()));
      for (const Digest& digest : algorithm_.Unpack(page.packed()))
        AB_RETURN_IF_ERROR(visit(digest));
      count += page.packed().size() / algorithm_.size();
      progress.SetCount(count);
      progress.SetFraction(static_cast<double>(count) /
                           static_cast<double>(std::max<uint64_t>(page.digest_count(), 1)));
      return OkStatus();
    });
  }

 private:
  Client client_;
  std::string catalog_{kDefaultCatalog};
  v1::ExportRequest request_;
  Algorithm algorithm_;
};

class ExportCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Prints lines such as sha256:HEX in order, once it has them all. They wait in TMPDIR.");
    export_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(export_.client().Connect());
    // A pipe into `replace` must never get a part of the catalog.
    HeldOutput output;
    {
      Progress progress("digests exported");
      AB_RETURN_IF_ERROR(export_.Read(progress, [&](const Digest& digest) {
        return output.Append(export_.algorithm().Text(digest) + "\n");
      }));
    }
    AB_RETURN_IF_ERROR(output.Print());
    return 0;
  }

 private:
  CatalogExport export_;
};

class DiffCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Prints +sha256:HEX for what only the source has, and -sha256:HEX for what only the "
        "catalog has. Exits 0 if they are equal, 1 if they differ, and 2 on an error.");
    input_.Declare(app);
    input_.AllowAnyOrder();
    export_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(input_.Validate());
    AB_RETURN_IF_ERROR(export_.client().Connect());
    // Also finds a missing server or catalog before a long input is read.
    AB_RETURN_IF_ERROR(export_.PrepareInput(input_));
    AB_RETURN_IF_ERROR(Compare());
    AB_RETURN_IF_ERROR(output_.Print());
    return differs_ ? kExitDifferent : 0;
  }

 private:
  Status Compare() {
    Progress progress("digests read");
    DistinctDigests source;
    AB_RETURN_IF_ERROR(
        input_.Read(progress, [&](const SourceEntry& entry) { return source.Add(entry.digest); })
            .status());

    progress.SetLabel("digests compared");
    AB_ASSIGN_OR_RETURN(DistinctDigests::Cursor cursor, source.Read());
    AB_ASSIGN_OR_RETURN(std::optional<Digest> next, cursor.Next());
    const auto report_source_below = [&](const std::optional<Digest>& bound) -> Status {
      while (next && (!bound || *next < *bound)) {
        AB_RETURN_IF_ERROR(Report('+', *next));
        AB_ASSIGN_OR_RETURN(next, cursor.Next());
      }
      return OkStatus();
    };
    AB_RETURN_IF_ERROR(export_.Read(progress, [&](const Digest& catalogued) -> Status {
      AB_RETURN_IF_ERROR(report_source_below(catalogued));
      if (next != catalogued) return Report('-', catalogued);
      AB_ASSIGN_OR_RETURN(next, cursor.Next());
      return OkStatus();
    }));
    return report_source_below(std::nullopt);
  }

  Status Report(char sign, const Digest& digest) {
    differs_ = true;
    return output_.Append(Cat(sign, input_.algorithm().Text(digest), '\n'));
  }

  Input input_;
  CatalogExport export_;
  HeldOutput output_;
  bool differs_ = false;
};

}  // namespace

void AddExports(CLI::App& app, Action& action) {
  AddCommand<ExportCommand>(app, action, "export", "Print a catalog's digests");
  AddCommand<DiffCommand>(app, action, "diff", "Print how a source and a catalog differ");
}

}  // namespace artifact_bloom
