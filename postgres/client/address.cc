#include "postgres/client/address.h"

#include <libpq-fe.h>

#include <algorithm>
#include <memory>

#include "absl/strings/str_replace.h"

namespace artifact_bloom {

StatusOr<DatabaseAddress> DatabaseAddress::Parse(const std::string& url) {
  Status malformed = InvalidArgument(
      "the database address is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and "
      "percent-encode special characters in the password");
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (parsed == nullptr || Trim(url).empty()) return malformed;
  DatabaseAddress address;
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    // An unescaped @ or / leaves part of the password in a field that libpq's errors repeat.
    const std::string_view key = option->keyword;
    const std::string_view value = option->val;
    const bool is_name = (key == "host" && !value.starts_with('/')) || key == "dbname";
    if ((is_name && value.contains('@') && url.starts_with("postgres")) ||
        (key == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos)) {
      return malformed;
    }
    address.settings_.emplace(key, value);
  }
  return address;
}

std::string DatabaseAddress::ConnectionString(ServerRole role, Duration connect_timeout) const {
  auto settings = settings_;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(connect_timeout).count();
  settings.insert({{"connect_timeout", Cat(std::max<int64_t>(seconds, 2))},
                   {"fallback_application_name", "artifact-bloom"},
                   {"keepalives_idle", "10"},
                   {"keepalives_interval", "5"},
                   {"keepalives_count", "3"}});
  settings["client_encoding"] = "UTF8";
  if (role == ServerRole::kPrimary && settings["target_session_attrs"] != "read-write") {
    settings["target_session_attrs"] = "primary";
  }
  std::string text;
  for (const auto& [key, value] : settings) {
    text += Cat(key, "='", absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"'", "\\'"}}), "' ");
  }
  return text;
}

}  // namespace artifact_bloom
