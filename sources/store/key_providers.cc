#include "sources/store/key_providers.h"

#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "platform/decoding.h"
#include "platform/http_client.h"
#include "platform/shell_command.h"
#include "sources/store/aws_profile.h"

namespace artifact_bloom {
namespace {

bool IsFitForHeader(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return absl::ascii_isprint(c); });
}

// `field` gives the text of one of a reply's fields, or an empty one.
StatusOr<S3Keys> KeysFromReply(const std::function<std::string(const char*)>& field,
                               const char* token_name) {
  S3Keys keys{field("AccessKeyId"), field("SecretAccessKey"), field(token_name)};
  if (keys.access_key.empty() || keys.secret_key.empty() ||
      !IsFitForHeader(keys.access_key + keys.secret_key + keys.session_token)) {
    return FailedPrecondition("its reply has no usable AccessKeyId and SecretAccessKey");
  }
  if (const std::string expiration = field("Expiration");
      !expiration.empty() &&
      !absl::ParseTime(absl::RFC3339_full, expiration, &keys.expires_at.emplace(), nullptr)) {
    return FailedPrecondition("the Expiration in its reply is not a time as in RFC 3339");
  }
  return keys;
}

StatusOr<S3Keys> KeysFromJson(const nlohmann::json& reply, const char* token_name) {
  const auto field = [&](const char* name) {
    return reply.contains(name) && reply[name].is_string() ? reply[name].get<std::string>() : "";
  };
  return KeysFromReply(field, token_name);
}

StatusOr<std::string> ReadToken(const std::string& path) {
  AB_ASSIGN_OR_RETURN(const std::string text, ReadSmallText(path));
  if (Trim(text).empty()) return FailedPrecondition(path, " is empty");
  return std::string(Trim(text));
}

StatusOr<HttpResponse> AskForKeys(HttpRequest request, const std::stop_token& stop) {
  request.timeout = 10s;
  request.asks_for_credentials = true;
  return HttpClient().Send(request, stop);
}

Status RefusalBy(const HttpResponse& response, std::string_view code = "") {
  return (response.may_pass() ? Unavailable : PermissionDenied)(
      "it answered HTTP ", response.status, code.empty() ? "" : " ", code);
}

StatusOr<S3Keys> AssumeRole(const std::string& url, const WebIdentity& identity,
                            const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const std::string token, ReadToken(identity.token_file));
  const std::string form =
      Cat("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=",
          PercentEncode(identity.role_arn), "&RoleSessionName=",
          PercentEncode(identity.session_name.empty() ? "artifact-bloom" : identity.session_name),
          "&WebIdentityToken=", PercentEncode(token));
  AB_ASSIGN_OR_RETURN(const HttpResponse response, AskForKeys({.url = url, .form = form}, stop));
  pugi::xml_document reply;
  reply.load_buffer(response.body.data(), response.body.size());
  if (response.status != 200) {
    // Only the code, since the message may repeat the token.
    const std::string_view code = reply.child("ErrorResponse").child("Error").child_value("Code");
    const bool is_name = std::ranges::all_of(code, [](char c) { return absl::ascii_isalpha(c); });
    return RefusalBy(response, is_name ? code.substr(0, 64) : "");
  }
  const pugi::xml_node keys = reply.first_element_by_path(
      "AssumeRoleWithWebIdentityResponse/AssumeRoleWithWebIdentityResult/Credentials");
  return KeysFromReply([&](const char* name) { return std::string(Trim(keys.child_value(name))); },
                       "SessionToken");
}

StatusOr<S3Keys> AskContainerEndpoint(const std::string& url, const std::stop_token& stop) {
  const std::string file = FirstVariable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  AB_ASSIGN_OR_RETURN(
      const std::string token,
      file.empty() ? FirstVariable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"}) : ReadToken(file));
  if (!IsFitForHeader(token)) return InvalidArgument("its token must be one line of ASCII");
  AB_ASSIGN_OR_RETURN(const HttpResponse response,
                      AskForKeys({.url = url, .authorization = token}, stop));
  if (response.status != 200) return RefusalBy(response);
  return KeysFromJson(nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false),
                      "Token");
}

StatusOr<S3Keys> RunCredentialProcess(const std::string& line, const std::stop_token& stop) {
  constexpr size_t kLongestOutput = 64 << 10;
  AB_ASSIGN_OR_RETURN(const File nothing, File::Open("/dev/null", O_RDONLY));
  AB_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Make());
  // What it says on standard error may hold secrets, and would end up in the server's log.
  AB_ASSIGN_OR_RETURN(ShellCommand command,
                      ShellCommand::Start("exec 2>/dev/null\n" + line,
                                          {.input = nothing.descriptor(),
                                           .output = pipe.writing.descriptor(),
                                           .deadline = Clock::Real().Now() + 1min,
                                           // It may start an agent that is meant to outlive it.
                                           .is_strict = false}));
  pipe.writing = File();
  const std::stop_callback kill_on_stop(stop, [&] { command.MoveDeadline(kLongAgo); });
  std::string output(kLongestOutput, '\0');
  size_t size = 0;
  for (size_t more = 1; more > 0; size += more) {
    if (size == output.size()) return FailedPrecondition("it printed more than 64 KiB");
    AB_ASSIGN_OR_RETURN(more, pipe.reading.Read(std::span(output).subspan(size)));
  }
  AB_RETURN_IF_ERROR(command.Wait());
  const auto reply = nlohmann::json::parse(output.erase(size), nullptr, /*allow_exceptions=*/false);
  if (!reply.contains("Version") || reply["Version"] != 1)
    return FailedPrecondition("it must print a JSON object with \"Version\": 1");
  return KeysFromJson(reply, "SessionToken");
}

// Puts the provider's name before its errors.
KeyProvider Named(const char* name, KeyProvider provider) {
  return [name, provider = std::move(provider)](const std::stop_token& stop) -> StatusOr<S3Keys> {
    StatusOr<S3Keys> keys = provider(stop);
    AB_RETURN_IF_ERROR(WithContext(keys.status(), name));
    return keys;
  };
}

}  // namespace

StatusOr<KeyProvider> WebIdentityProvider(const WebIdentity& identity) {
  if (identity.role_arn.empty())
    return InvalidArgument("a web identity token needs a role: set AWS_ROLE_ARN, or role_arn");
  const std::string amazon = Cat("https://sts.", identity.region, ".amazonaws.com",
                                 identity.region.starts_with("cn-") ? ".cn" : "");
  return Named(
      "the web identity service (STS)",
      std::bind_front(AssumeRole,
                      FirstVariable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}, amazon.c_str()),
                      identity));
}

Status CheckContainerUrl(const std::string& url) {
  const std::string host = HostOfUrl(url);
  if (host == "169.254.169.254" || host == "[fd00:ec2::254]")
    return InvalidArgument("the instance metadata service is never asked for credentials");
  const bool is_loopback =
      host == "localhost" || host == "[::1]" ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  const bool is_agent =
      host == "169.254.170.2" || host == "169.254.170.23" || host == "[fd00:ec2::23]";
  if ((url.starts_with("https://") && !host.empty()) ||
      (url.starts_with("http://") && (is_loopback || is_agent))) {
    return OkStatus();
  }
  return InvalidArgument("it must be HTTPS, or HTTP to loopback or to the agent of ECS or EKS");
}

StatusOr<KeyProvider> ContainerProvider() {
  const std::string path = FirstVariable({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
  if (!path.empty() && !path.starts_with('/'))
    return InvalidArgument("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI must start with a slash");
  const std::string url = path.empty() ? FirstVariable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})
                                       : "http://169.254.170.2" + path;
  if (url.empty()) return NotFound("no variable names a container endpoint");
  AB_RETURN_IF_ERROR(WithContext(CheckContainerUrl(url), "AWS_CONTAINER_CREDENTIALS_FULL_URI"));
  return Named("the container credentials endpoint", std::bind_front(AskContainerEndpoint, url));
}

KeyProvider ProcessProvider(const std::string& command) {
  return Named("credential_process", std::bind_front(RunCredentialProcess, command));
}

}  // namespace artifact_bloom
