#include "sources/store/aws_profile.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "platform/decoding.h"

namespace artifact_bloom {
namespace {

// No key has white space, so whatever follows some is a comment.
StatusOr<std::string> CredentialValue(std::string_view text) {
  text = Trim(text);
  const std::string_view rest = Trim(text.substr(std::min(text.find_first_of(" \t"), text.size())));
  std::string_view value = text.substr(0, text.find_first_of(" \t"));
  if (value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\''))
    value = value.substr(1, value.size() - 2);
  if ((!rest.empty() && rest[0] != '#' && rest[0] != ';') ||
      !std::ranges::all_of(value, [](char c) { return absl::ascii_isgraph(c); })) {
    return InvalidArgument("a key must be printable ASCII, without spaces");
  }
  return std::string(value);
}

bool IsHeadingOf(std::string_view line, std::string_view profile) {
  constexpr std::string_view kConfigFilePrefix = "profile ";
  const std::string_view name = Trim(line.substr(1, line.find(']') - 1));
  return name == profile || (name.starts_with(kConfigFilePrefix) &&
                             Trim(name.substr(kConfigFilePrefix.size())) == profile);
}

StatusOr<AwsProfile> ParseProfile(const std::string& text, std::string_view profile) {
  AwsProfile settings;
  bool is_in_profile = false;
  for (const auto piece : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::string_view line = Trim({piece.data(), piece.size()});
    if (line.starts_with('[')) is_in_profile = IsHeadingOf(line, profile);
    const size_t separator = line.find_first_of("=:");
    if (!is_in_profile || separator == std::string_view::npos) continue;
    const std::string name = ToLower(Trim(line.substr(0, separator)));
    const std::string_view rest = Trim(line.substr(separator + 1));
    const bool is_key = name == "aws_access_key_id" || name == "aws_secret_access_key" ||
                        name == "aws_session_token";
    const StatusOr<std::string> value = is_key ? CredentialValue(rest) : std::string(rest);
    AB_RETURN_IF_ERROR(WithContext(value.status(), name));
    if (is_key && !settings[name].empty() && settings[name] != *value)
      return InvalidArgument("profile ", Quoted(profile), " has ", name, " twice");
    settings[name] = *value;
  }
  return settings;
}

StatusOr<S3Keys> KeysOf(AwsProfile settings, std::string_view profile) {
  const size_t count = settings.size();
  S3Keys keys{settings["aws_access_key_id"], settings["aws_secret_access_key"],
              settings["aws_session_token"]};
  const bool names_no_key = settings.size() == count + 3;
  if (names_no_key) return NotFound("there are no keys for profile ", Quoted(profile));
  if (keys == S3Keys())
    return InvalidArgument("the keys of profile ", Quoted(profile), " are empty");
  if (keys.access_key.empty() || keys.secret_key.empty()) {
    return InvalidArgument("profile ", Quoted(profile),
                           " needs both aws_access_key_id and aws_secret_access_key");
  }
  return keys;
}

std::string SharedFile(const char* variable, const char* name) {
  const std::string home = FirstVariable({"HOME"});
  return FirstVariable({variable}, home.empty() ? "" : Cat(home, "/.aws/", name).c_str());
}

}  // namespace

std::string FirstVariable(std::initializer_list<const char*> names, const char* fallback) {
  for (const char* name : names) {
    const char* value = secure_getenv(name);
    if (value != nullptr && !Trim(value).empty()) return std::string(Trim(value));
  }
  return fallback;
}

StatusOr<AwsProfile> ReadAwsProfile(const std::filesystem::path& path, std::string_view name) {
  const StatusOr<std::string> text = ReadSmallText(path);
  StatusOr<AwsProfile> settings = text.ok() ? ParseProfile(*text, name) : text.status();
  AB_RETURN_IF_ERROR(WithContext(settings.status(), "the credentials file ", path));
  return settings;
}

std::string SharedCredentialsFile() {
  return SharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials");
}

std::string SharedConfigFile() { return SharedFile("AWS_CONFIG_FILE", "config"); }

std::string NamedProfile(const std::string& of_feed) {
  return of_feed.empty() ? FirstVariable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}) : of_feed;
}

StatusOr<AwsProfile> ReadSharedProfile(const std::string& of_feed) {
  const std::string named = NamedProfile(of_feed);
  AwsProfile settings;
  for (const std::string& file : {SharedCredentialsFile(), SharedConfigFile()}) {
    StatusOr<AwsProfile> read = ReadAwsProfile(file, named.empty() ? "default" : named);
    if (absl::IsInvalidArgument(read.status())) return read;
    if (read.ok()) settings.merge(*read);
  }
  return settings;
}

StatusOr<S3Keys> ReadCredentialsFile(const std::filesystem::path& path, std::string_view profile) {
  AB_ASSIGN_OR_RETURN(AwsProfile settings, ReadAwsProfile(path, profile));
  StatusOr<S3Keys> keys = KeysOf(std::move(settings), profile);
  AB_RETURN_IF_ERROR(WithContext(keys.status(), "the credentials file ", path));
  return keys;
}

}  // namespace artifact_bloom
