#include "sources/store/s3_credentials.h"

#include "absl/time/clock.h"
#include "sources/store/aws_profile.h"
#include "sources/store/key_providers.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

using SharedCredentials = std::shared_ptr<S3Credentials>;

// Reading a file costs next to nothing, unlike a request or a program.
constexpr Duration kLifetimeInFile = 1s;
constexpr Duration kLifetimeFromProvider = 1h;

SharedCredentials Fixed(const S3Keys& keys) {
  return std::make_shared<S3Credentials>([keys](const std::stop_token&) { return keys; },
                                         kLifetimeFromProvider, keys);
}

SharedCredentials FromFile(const std::string& file, const std::string& profile,
                           const S3Keys& keys) {
  return std::make_shared<S3Credentials>(
      [file, profile](const std::stop_token&) { return ReadCredentialsFile(file, profile); },
      kLifetimeInFile, keys);
}

StatusOr<SharedCredentials> FromProvider(StatusOr<KeyProvider> provider) {
  AB_RETURN_IF_ERROR(provider.status());
  return std::make_shared<S3Credentials>(*std::move(provider), kLifetimeFromProvider);
}

// AWS's own tools let a role or a single sign-on override a profile's keys, whichever file has
// them. NOT_FOUND if the profile has neither.
StatusOr<SharedCredentials> FromRole(AwsProfile settings, const std::string& profile,
                                     const std::string& region) {
  if (!settings["web_identity_token_file"].empty()) {
    return FromProvider(
        WebIdentityProvider({settings["web_identity_token_file"], settings["role_arn"],
                             settings["role_session_name"], region}));
  }
  for (const char* other : {"role_arn", "sso_session", "sso_start_url"}) {
    if (settings[other].empty()) continue;
    return FailedPrecondition(
        "profile ", Quoted(profile), " uses ", other,
        ", which is not supported; make a profile whose credential_process is "
        "aws configure export-credentials --profile ",
        Printable(profile));
  }
  return NotFound("it has no role");
}

// NOT_FOUND if the profile names no source of keys in this file.
StatusOr<SharedCredentials> FromProfile(const std::string& file, const std::string& profile) {
  if (file.empty()) {
    return NotFound("there is no credentials file for profile ", Quoted(profile),
                    ", since neither HOME nor AWS_SHARED_CREDENTIALS_FILE is set");
  }
  const StatusOr<S3Keys> keys = ReadCredentialsFile(file, profile);
  if (keys.ok()) return FromFile(file, profile, *keys);
  if (!absl::IsNotFound(keys.status())) return keys.status();
  AB_ASSIGN_OR_RETURN(AwsProfile settings, ReadAwsProfile(file, profile));
  if (!settings["credential_process"].empty())
    return FromProvider(ProcessProvider(settings["credential_process"]));
  return keys.status();
}

}  // namespace

S3Credentials::S3Credentials(KeyProvider provider, Duration lifetime, std::optional<S3Keys> keys)
    : provider_(std::move(provider)), lifetime_(lifetime), keys_(std::move(keys)) {
  if (keys_) renew_at_ = Clock::Real().Now() + lifetime;
}

StatusOr<SharedCredentials> S3Credentials::Find(const std::string& profile,
                                                const std::string& region) {
  const S3Keys given{FirstVariable({"AWS_ACCESS_KEY_ID"}), FirstVariable({"AWS_SECRET_ACCESS_KEY"}),
                     FirstVariable({"AWS_SESSION_TOKEN"})};
  if (profile.empty() && given.access_key.empty() != given.secret_key.empty())
    return InvalidArgument("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  if (profile.empty() && !given.access_key.empty()) return Fixed(given);
  // An empty Secret gives these. Other keys that happen to be there are not what was meant.
  if (profile.empty() && (secure_getenv("AWS_ACCESS_KEY_ID") != nullptr ||
                          secure_getenv("AWS_SECRET_ACCESS_KEY") != nullptr)) {
    return InvalidArgument(
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are set but empty; give "
        "them values, or unset them to use a profile or to read a public bucket");
  }

  const std::string named = NamedProfile(profile);
  const std::string name = named.empty() ? "default" : named;
  AB_ASSIGN_OR_RETURN(AwsProfile settings, ReadSharedProfile(profile));
  if (auto role = FromRole(std::move(settings), name, region); !absl::IsNotFound(role.status()))
    return role;
  const std::string file = SharedCredentialsFile();
  StatusOr<SharedCredentials> found = FromProfile(file, name);
  if (absl::IsNotFound(found.status())) {
    auto configured = FromProfile(SharedConfigFile(), name);
    if (!absl::IsNotFound(configured.status())) found = std::move(configured);
  }
  if (found.ok() || !named.empty() || absl::IsInvalidArgument(found.status())) return found;

  if (const std::string token = FirstVariable({"AWS_WEB_IDENTITY_TOKEN_FILE"}); !token.empty()) {
    return FromProvider(WebIdentityProvider({token, FirstVariable({"AWS_ROLE_ARN"}),
                                             FirstVariable({"AWS_ROLE_SESSION_NAME"}), region}));
  }
  if (auto container = ContainerProvider(); !absl::IsNotFound(container.status()))
    return FromProvider(std::move(container));
  // A public bucket needs no file, so only one that was asked for is an error.
  if (!FirstVariable({"AWS_SHARED_CREDENTIALS_FILE"}).empty()) return found;
  return file.empty() ? Fixed({}) : FromFile(file, name, {});
}

StatusOr<S3Keys> S3Credentials::Current(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  if (Clock::Real().Now() >= renew_at_) Renew(stop);
  // If the provider gave keys that look expired, this machine's clock may be wrong. S3 decides.
  if (keys_ &&
      (last_outcome_.ok() || keys_->expires_at.value_or(absl::InfiniteFuture()) > absl::Now()))
    return *keys_;
  return WithContext(last_outcome_, "there are no valid S3 keys");
}

bool S3Credentials::ReplaceRefused(const S3Keys& used, const std::stop_token& stop) {
  // A thousand requests may be refused at once, for a cause that new keys would not mend.
  constexpr Duration kBetweenRequests = 5s;
  const MutexLock lock(mutex_);
  if (keys_ == used &&
      (lifetime_ <= kLifetimeInFile || Clock::Real().Now() >= asked_at_ + kBetweenRequests)) {
    Renew(stop);
  }
  return keys_ && (keys_->access_key != used.access_key || keys_->secret_key != used.secret_key ||
                   keys_->session_token != used.session_token);
}

void S3Credentials::Renew(const std::stop_token& stop) {
  constexpr Duration kLeastPause = 1s;
  constexpr Duration kMarginBeforeExpiry = 5min;
  const StatusOr<S3Keys> fresh = provider_(stop);
  const bool is_news = std::exchange(last_outcome_, fresh.status()) != fresh.status();
  asked_at_ = Clock::Real().Now();
  if (fresh.ok()) {
    keys_ = *fresh;
  } else if (is_news && keys_ && !keys_->access_key.empty()) {
    LogWarning("keeping the S3 keys as they were: ", fresh.status());
  }
  Duration pause = fresh.ok() ? lifetime_ : kLeastPause;
  if (keys_ && keys_->expires_at) {
    const Duration left = absl::ToChronoNanoseconds(
        std::clamp(*keys_->expires_at - absl::Now(), absl::ZeroDuration(), absl::Hours(24)));
    // After a failure, several more attempts fit into what is left.
    pause = fresh.ok() ? std::max(left - kMarginBeforeExpiry, left / 2) : left / 8;
  }
  renew_at_ = asked_at_ + std::max(pause, kLeastPause);
}

}  // namespace artifact_bloom
