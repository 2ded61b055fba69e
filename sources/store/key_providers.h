#pragma once

#include <string>

#include "sources/store/s3_credentials.h"

// The ways in which clouds hand out temporary S3 keys. Making a provider checks its settings, and
// sends nothing.
namespace artifact_bloom {

struct WebIdentity {
  // It is read for each request, since Kubernetes renews it.
  std::string token_file;
  std::string role_arn;
  // May be empty.
  std::string session_name;
  std::string region;
};

// Trades a token for keys with AssumeRoleWithWebIdentity, as for an EKS service account.
StatusOr<KeyProvider> WebIdentityProvider(const WebIdentity& identity);

// Asks the endpoint that the AWS_CONTAINER_* variables name, as on ECS and with EKS Pod Identity.
// NOT_FOUND if they name none.
StatusOr<KeyProvider> ContainerProvider();
// Allows HTTPS, and plain HTTP to loopback or to the agents of ECS and EKS, but never the address
// of the instance metadata service.
Status CheckContainerUrl(const std::string& url);

// Runs a profile's credential_process, which prints the keys as JSON.
KeyProvider ProcessProvider(const std::string& command);

}  // namespace artifact_bloom
