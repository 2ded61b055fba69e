#include "cli/support/config_file.h"

#include <toml++/toml.h>

#include "absl/strings/str_format.h"
#include "platform/decoding.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

using Setting = ConfigFile::Setting;

StatusOr<std::string> TextOf(const toml::node& value) {
  if (const auto* text = value.as_string()) {
    if (text->get().contains('\0')) return InvalidArgument("it holds a NUL character");
    return text->get();
  }
  if (const auto* number = value.as_integer()) return Cat(number->get());
  if (const auto* rate = value.as_floating_point()) return absl::StrFormat("%.15g", rate->get());
  if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
  return InvalidArgument("it must be text, a number, true or false, or a list of those");
}

Status AddSetting(const toml::key& key, const toml::node& value, std::vector<Setting>& settings) {
  Setting setting{.key = std::string(key.str()), .line = key.source().begin.line};
  std::ranges::replace(setting.key, '_', '-');
  if (value.is_table() || value.is_array_of_tables()) {
    return InvalidArgument("line ", setting.line, ": there is no table ", Quoted(key.str()),
                           "; the only tables are [feeds.NAME]");
  }
  if (std::ranges::count(settings, setting.key, &Setting::key) > 0)
    return InvalidArgument("line ", setting.line, ": ", Quoted(setting.key), " is set twice");
  const toml::array alone = value.is_array() ? toml::array() : toml::array{value};
  for (const toml::node& element : value.is_array() ? *value.as_array() : alone) {
    const StatusOr<std::string> text = TextOf(element);
    AB_RETURN_IF_ERROR(WithContext(text.status(), "line ", setting.line, ": ", Quoted(key.str())));
    setting.values.push_back(*text);
  }
  settings.push_back(std::move(setting));
  return OkStatus();
}

Status AddFeeds(const toml::table& feeds, ConfigFile& file) {
  for (const auto& [name, content] : feeds) {
    ConfigFile::Feed& feed =
        file.feeds.emplace_back(std::string(name.str()), name.source().begin.line);
    AB_RETURN_IF_ERROR(WithContext(CheckCatalogName(feed.catalog), "line ", feed.line));
    if (!content.is_table())
      return InvalidArgument("line ", feed.line, ": a feed is a table, as in [feeds.NAME]");
    for (const auto& [key, value] : *content.as_table())
      AB_RETURN_IF_ERROR(AddSetting(key, value, feed.settings));
  }
  return OkStatus();
}

// The parser recurses for each part of a key, and the time for keys and tables grows faster than
// their number. Counting the characters that make them bounds both before anything is parsed.
Status CheckSize(std::string_view text) {
  constexpr ptrdiff_t kMostOfEach = 4096;
  for (const char mark : {'.', '=', '[', ','}) {
    if (std::ranges::count(text, mark) > kMostOfEach)
      return InvalidArgument("it has more than ", kMostOfEach, " of the character '", mark, "'");
  }
  return OkStatus();
}

// The parser quotes what it could not read, and that may be a password.
Status SyntaxError(const toml::parse_error& error) {
  const std::string_view cause = error.description();
  return InvalidArgument("line ", error.source().begin.line, ", column ",
                         error.source().begin.column, ": it is not valid TOML (",
                         Trim(cause.substr(0, std::min(cause.find(", saw"), cause.find(" '")))),
                         ")");
}

}  // namespace

StatusOr<ConfigFile> ConfigFile::Read(const std::string& path) {
  AB_ASSIGN_OR_RETURN(const std::string text, ReadSmallText(path));
  AB_RETURN_IF_ERROR(CheckSize(text));
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return SyntaxError(error);
  }
  ConfigFile file;
  for (const auto& [key, value] : root) {
    AB_RETURN_IF_ERROR(key.str() == "feeds" && value.is_table()
                           ? AddFeeds(*value.as_table(), file)
                           : AddSetting(key, value, file.settings));
  }
  return file;
}

std::set<std::string> ConfigFile::KeysThatDifferFrom(const ConfigFile& other) const {
  std::set<std::string> keys;
  for (const auto& [own, others] :
       {std::pair(&settings, &other.settings), {&other.settings, &settings}}) {
    for (const Setting& setting : *own) {
      const auto twin = std::ranges::find(*others, setting.key, &Setting::key);
      if (twin == others->end() || twin->values != setting.values) keys.insert(setting.key);
    }
  }
  return keys;
}

Status Setting::Unknown() const {
  return InvalidArgument(
      "line ", line, ": there is no setting ", Quoted(key),
      "; an option goes before the first [feeds.NAME], and a feed has source, "
      "layouts, interval, max-removal, connections, endpoint, region and profile");
}

Status Setting::ApplyTo(CLI::App& app) const {
  const std::vector<CLI::Option*> options =
      app.get_options([&](CLI::Option* option) { return option->check_lname(key); });
  if (options.empty()) return Unknown();
  if (values.empty()) return OkStatus();
  CLI::Option& option = *options.front();
  const bool takes_several = option.get_expected_max() > 1 ||
                             option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
  if (line != 0 && values.size() > 1 && !takes_several)
    return InvalidArgument("line ", line, ": ", key, " takes one value");
  try {
    option.add_result(values);
    option.run_callback();
  } catch (const CLI::ValidationError& error) {
    // It starts with the option's name, dashes included.
    const std::string_view cause = error.what();
    return InvalidArgument("line ", line, ": ", cause.substr(cause.starts_with("--") ? 2 : 0));
  } catch (const CLI::Error&) {
    return InvalidArgument("line ", line, ": ", key,
                           option.get_expected_max() == 0 ? " must be true or false"
                                                          : " has a value of the wrong kind");
  }
  return OkStatus();
}

}  // namespace artifact_bloom
