#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "sources/store/s3_credentials.h"

// The variables and the two shared files by which AWS's own tools are configured. No error quotes a
// file, since it holds secrets.
namespace artifact_bloom {

// The first of these variables that is set and not blank, or else `fallback`.
std::string FirstVariable(std::initializer_list<const char*> names, const char* fallback = "");

// The settings of one profile, by their names in lower case.
using AwsProfile = std::map<std::string, std::string>;

// Reads the section [NAME] or [profile NAME]. It is empty if the file has no such section.
StatusOr<AwsProfile> ReadAwsProfile(const std::filesystem::path& path, std::string_view name);

// Empty if neither the file's variable nor HOME is set.
std::string SharedCredentialsFile();
std::string SharedConfigFile();
// The profile that a feed or a variable names, or else empty.
std::string NamedProfile(const std::string& of_feed);
// That profile, or the default one, from both files. The credentials file wins, and a file that
// cannot be opened counts as empty, as in AWS's own tools.
StatusOr<AwsProfile> ReadSharedProfile(const std::string& of_feed);

// The fixed keys of one profile of such a file. NOT_FOUND if it has none.
StatusOr<S3Keys> ReadCredentialsFile(const std::filesystem::path& path, std::string_view profile);

}  // namespace artifact_bloom
