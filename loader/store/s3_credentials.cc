#include "loader/store/s3_credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "platform/decoding.h"
#include "platform/file.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

StatusOr<std::string> ReadSmallText(const std::filesystem::path& path) {
  constexpr size_t kLargestText = 1 << 20;
  AB_ASSIGN_OR_RETURN(std::string bytes, ReadSmallFile(path));
  AB_ASSIGN_OR_RETURN(ByteStream stream, DecodeText([&bytes] { return std::exchange(bytes, {}); }));
  AB_ASSIGN_OR_RETURN(const std::string text, Peek(stream, kLargestText + 1));
  if (text.size() > kLargestText) return InvalidArgument("it is larger than 1 MiB");
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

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

StatusOr<S3Keys> ParseCredentials(const std::string& text, std::string_view profile) {
  S3Keys keys;
  const std::map<std::string, std::string*> fields = {{"aws_access_key_id", &keys.access_key},
                                                      {"aws_secret_access_key", &keys.secret_key},
                                                      {"aws_session_token", &keys.session_token}};
  bool is_in_profile = false;
  for (const auto piece : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::string_view line = Trim({piece.data(), piece.size()});
    if (line.starts_with('[')) is_in_profile = Trim(line.substr(1, line.find(']') - 1)) == profile;
    const size_t separator = line.find_first_of("=:");
    const auto field = fields.find(ToLower(Trim(line.substr(0, separator))));
    if (!is_in_profile || separator == std::string_view::npos || field == fields.end()) continue;
    const StatusOr<std::string> value = CredentialValue(line.substr(separator + 1));
    AB_RETURN_IF_ERROR(WithContext(value.status(), field->first));
    if (!field->second->empty() && *field->second != *value)
      return InvalidArgument("profile ", Quoted(profile), " has ", field->first, " twice");
    *field->second = *value;
  }
  if (keys == S3Keys()) return NotFound("there are no keys for profile ", Quoted(profile));
  if (keys.access_key.empty() || keys.secret_key.empty()) {
    return InvalidArgument("profile ", Quoted(profile),
                           " needs both aws_access_key_id and aws_secret_access_key");
  }
  return keys;
}

}  // namespace

StatusOr<S3Keys> ReadCredentialsFile(const std::filesystem::path& path, std::string_view profile) {
  const StatusOr<std::string> text = ReadSmallText(path);
  StatusOr<S3Keys> keys = text.ok() ? ParseCredentials(*text, profile) : text.status();
  AB_RETURN_IF_ERROR(WithContext(keys.status(), "the credentials file ", path));
  return keys;
}

S3Keys S3Credentials::Current(Duration most_age) {
  const TimePoint now = Clock::Real().Now();
  const std::lock_guard lock(mutex_);
  if (file_.empty() || now - read_at_ < most_age) return keys_;
  read_at_ = now;
  const StatusOr<S3Keys> fresh = ReadCredentialsFile(file_, profile_);
  const bool is_news = std::exchange(last_read_, fresh.status()) != fresh.status();
  if (fresh.ok()) {
    keys_ = *fresh;
  } else if (is_news && !keys_.access_key.empty()) {
    LogWarning("keeping the S3 keys as they were: ", fresh.status());
  }
  return keys_;
}

}  // namespace artifact_bloom
