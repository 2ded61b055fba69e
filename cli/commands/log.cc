#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "cli/support/status_view.h"
#include "server/json_view.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

// The fields are separated by tabs, with the origin last.
std::string LogLine(const v1::LogEntry& entry) {
  return Cat(entry.dropped() ? "dropped" : Cat(entry.catalog_version()), "\t",
             TimeText(entry.time()), "\t+", entry.has_added() ? Cat(entry.added()) : "?", "\t-",
             entry.has_removed() ? Cat(entry.removed()) : "?", "\t", entry.digest_count(), "\t",
             entry.origin().empty() ? "unknown" : Printable(entry.origin()));
}

class LogCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Prints a line for each retained version, newest first: its number, its time, how many "
        "digests it added and removed, the catalog's size, and who or what made it.");
    AddCatalogOption(app, catalog_);
    AddCount(app, "--limit", limit_, "Print only this many versions", 1);
    app.add_flag("--json", as_json_, "Print one JSON object for each line");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    constexpr uint64_t kPageVersions = 1000;
    AB_RETURN_IF_ERROR(client_.Connect());
    v1::LogRequest request;
    request.set_catalog(catalog_);
    for (uint64_t left = limit_ == 0 ? UINT64_MAX : limit_; left > 0 && std::cout;) {
      request.set_limit(std::min(left, kPageVersions));
      v1::LogResponse page;
      AB_RETURN_IF_ERROR(
          client_.Explain(client_.catalogs().Log(client_.NewContext().get(), request, &page)));
      uint64_t versions = 0;
      for (const v1::LogEntry& entry : page.entries()) {
        std::cout << (as_json_ ? ToJson(entry).dump() : LogLine(entry)) << '\n';
        if (entry.dropped()) continue;
        request.set_below_version(entry.catalog_version());
        ++versions;
      }
      left = versions < request.limit() ? 0 : left - versions;
    }
    return 0;
  }

 private:
  Client client_;
  std::string catalog_{kDefaultCatalog};
  uint64_t limit_ = 0;
  bool as_json_ = false;
};

}  // namespace

void AddLog(CLI::App& app, Action& action) {
  AddCommand<LogCommand>(app, action, "log", "List a catalog's versions, and who made each");
}

}  // namespace artifact_bloom
