#include "server/http/read_options.h"

#include <charconv>
#include <set>

namespace artifact_bloom {
namespace {

StatusOr<bool> ParseFlag(const std::string& text) {
  if (text != "true" && text != "false") return InvalidArgument("it must be true or false");
  return text == "true";
}

Status SetReadOption(const std::string& name, const std::string& value, ExistsQuery& query) {
  using Mode = Consistency::Mode;
  Consistency& consistency = query.consistency;
  Mode mode = Mode::kLatest;
  if (name == "confirm_store") {
    AB_ASSIGN_OR_RETURN(query.confirm_store, ParseFlag(value));
  } else if (name == "commit_id") {
    AB_ASSIGN_OR_RETURN(consistency.commit_id, CommitIdFromHex(value));
  } else if (name == "cached") {
    AB_ASSIGN_OR_RETURN(const bool is_cached, ParseFlag(value));
    if (is_cached) mode = Mode::kCached;
  } else {
    const char* last = value.data() + value.size();
    const auto [end, error] = std::from_chars(value.data(), last, consistency.version);
    if (error != std::errc() || end != last) return InvalidArgument("it must be a version number");
    mode = name == "at" ? Mode::kAtVersion : Mode::kAtLeastVersion;
  }
  if (mode == Mode::kLatest) return OkStatus();
  if (std::exchange(consistency.mode, mode) != Mode::kLatest)
    return InvalidArgument("give only one of cached, at and at_least");
  return OkStatus();
}

}  // namespace

StatusOr<ExistsQuery> ParseReadOptions(const Exchange::Parameters& parameters) {
  static const std::set<std::string_view> kNames = {"cached", "at", "at_least", "commit_id",
                                                    "confirm_store"};
  ExistsQuery query{.consistency = {Consistency::Mode::kLatest}};
  std::set<std::string_view> seen;
  for (const auto& [name, value] : parameters) {
    if (!kNames.contains(name)) return UnknownParameter(name);
    if (!seen.insert(name).second)
      return InvalidArgument("the parameter ", name, " is there twice");
    AB_RETURN_IF_ERROR(WithContext(SetReadOption(name, value, query), name));
  }
  return query;
}

Status UnknownParameter(std::string_view name) {
  return InvalidArgument("this route has no parameter ", Quoted(name));
}

}  // namespace artifact_bloom
