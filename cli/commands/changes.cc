#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/held_output.h"
#include "cli/support/options.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class ChangesCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Prints the version, a tab, and +sha256:HEX or -sha256:HEX, in order of version. A "
        "version is printed whole or not at all.");
    AddCatalogOption(app, catalog_);
    AddVersionOption(app, "--since", "The last version that you have", [this](uint64_t version) {
      request_.set_since_version(version);
    })->required();
    AddCommitIdOption(app, "The commit id that --since must have",
                      [this](const std::string& id) { request_.set_since_commit_id(id); });
    app.add_flag("--follow", follows_, "Wait for more, also through an outage of up to --timeout");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client_.Connect());
    request_.set_catalog(catalog_);
    request_.set_stop_at_head(!follows_);
    if (follows_) AB_RETURN_IF_ERROR(PinStart());
    while (true) {
      const Status ended = Watch();
      if (ended.ok()) return 0;
      if (!follows_ || !absl::IsUnavailable(ended) || !OutageEnds()) {
        return has_printed_
                   ? WithContext(ended, "after version ", request_.since_version(),
                                 " with commit id ", ToHex(AsBytes(request_.since_commit_id())))
                   : ended;
      }
    }
  }

 private:
  // Learns the commit id, so that a watch which is resumed stays in one history.
  Status PinStart() {
    v1::BatchExistsRequest question;
    question.set_catalog(catalog_);
    question.mutable_consistency()->set_at_version(request_.since_version());
    question.mutable_consistency()->set_commit_id(request_.since_commit_id());
    AB_ASSIGN_OR_RETURN(const v1::BatchExistsResponse start, client_.BatchExists(question));
    request_.set_since_commit_id(start.commit_id());
    return OkStatus();
  }

  bool OutageEnds() {
    const TimePoint give_up_at = Clock::Real().Now() + client_.timeout();
    for (Backoff backoff(200ms, 2s); Clock::Real().Now() < give_up_at;) {
      SleepFor(backoff.Next(), {});
      if (!absl::IsUnavailable(PinStart())) return true;
    }
    return false;
  }

  Status Watch() {
    const auto context = client_.NewContext();
    const auto stream = client_.catalogs().Watch(context.get(), request_);
    HeldOutput output;
    return client_.ReadStream(*context, *stream, [&](const v1::WatchResponse& part) {
      AB_ASSIGN_OR_RETURN(const Algorithm algorithm, Algorithm::Named(part.algorithm()));
      for (const auto& [sign, packed] : {std::pair('+', &part.added()), {'-', &part.removed()}}) {
        for (const Digest& digest : algorithm.Unpack(*packed)) {
          AB_RETURN_IF_ERROR(
              output.Append(Cat(part.catalog_version(), '\t', sign, algorithm.Text(digest), '\n')));
        }
      }
      if (part.continues()) return OkStatus();
      AB_RETURN_IF_ERROR(std::exchange(output, {}).Print());
      if (!std::cout.flush()) return FailedPrecondition("cannot write to standard output");
      request_.set_since_version(part.catalog_version());
      request_.set_since_commit_id(part.commit_id());
      has_printed_ = true;
      return OkStatus();
    });
  }

  Client client_;
  std::string catalog_{kDefaultCatalog};
  bool follows_ = false;
  v1::WatchRequest request_;
  bool has_printed_ = false;
};

}  // namespace

void AddChanges(CLI::App& app, Action& action) {
  AddCommand<ChangesCommand>(app, action, "changes", "Print what each version added and removed");
}

}  // namespace artifact_bloom
