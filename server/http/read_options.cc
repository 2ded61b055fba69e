#include "server/http/read_options.h"

#include <charconv>
#include <set>

namespace artifact_bloom {
namespace {

StatusOr<bool> ParseFlag(const std::string& text) {
  if (text != "true" && text != "false") return InvalidArgument("it must be true or false");
  return text == "true";
}

// Returns the mode that the parameter asks for, if it asks for one.
StatusOr<std::optional<Consistency::Mode>> SetReadOption(const std::string& name,
                                                         const std::string& value,
                                                         ExistsQuery& query) {
  using Mode = Consistency::Mode;
  Consistency& consistency = query.consistency;
  if (name == "confirm_store") {
    AB_ASSIGN_OR_RETURN(query.confirm_store, ParseFlag(value));
  } else if (name == "leased") {
    AB_ASSIGN_OR_RETURN(consistency.is_leased, ParseFlag(value));
  } else if (name == "catalog_identity") {
    AB_ASSIGN_OR_RETURN(query.catalog_identity, IdFromHex(value));
  } else if (name == "commit_id") {
    AB_ASSIGN_OR_RETURN(consistency.commit_id, IdFromHex(value));
  } else if (name == "cached" || name == "latest") {
    AB_ASSIGN_OR_RETURN(const bool is_wanted, ParseFlag(value));
    if (is_wanted) return name == "cached" ? Mode::kCached : Mode::kLatest;
  } else {
    const char* last = value.data() + value.size();
    const auto [end, error] = std::from_chars(value.data(), last, consistency.version);
    if (error != std::errc() || end != last) return InvalidArgument("it must be a version number");
    return name == "at" ? Mode::kAtVersion : Mode::kAtLeastVersion;
  }
  return std::nullopt;
}

}  // namespace

StatusOr<ExistsQuery> ParseReadOptions(const Exchange::Parameters& parameters) {
  static const std::set<std::string_view> kNames = {"latest",   "cached",          "at",
                                                    "at_least", "commit_id",       "confirm_store",
                                                    "leased",   "catalog_identity"};
  ExistsQuery query{.consistency = {Consistency::Mode::kLatest}};
  std::set<std::string_view> seen;
  bool has_mode = false;
  for (const auto& [name, value] : parameters) {
    if (!kNames.contains(name)) return UnknownParameter(name);
    if (!seen.insert(name).second)
      return InvalidArgument("the parameter ", name, " is there twice");
    const auto mode = SetReadOption(name, value, query);
    AB_RETURN_IF_ERROR(WithContext(mode.status(), name));
    if (mode->has_value() && std::exchange(has_mode, true))
      return InvalidArgument("give only one of latest, cached, at and at_least");
    query.consistency.mode = mode->value_or(query.consistency.mode);
  }
  return query;
}

Status UnknownParameter(std::string_view name) {
  return InvalidArgument("this route has no parameter ", Quoted(name));
}

}  // namespace artifact_bloom
