#include <algorithm>

#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// certutil -hashfile, and Get-FileHash | Format-List: one line names the algorithm of the next.
namespace artifact_bloom {
namespace {

// "SHA256 hash of NAME:", or the same in another language.
std::optional<std::string> CertutilAlgorithm(std::string_view line) {
  const std::string lower = ToLower(line);
  if (!lower.ends_with(':') || !lower.contains("ha")) return std::nullopt;
  for (std::string_view rest = lower; !rest.empty();) {
    std::string_view word = TakeWord(rest);
    word = word.substr(0, word.find("-hash"));
    if (word == "sha256" || NamesOtherAlgorithm(word)) return std::string(word);
  }
  return std::nullopt;
}

std::pair<std::string, std::string_view> SplitProperty(std::string_view line) {
  const size_t colon = line.find(" :");
  if (colon == std::string_view::npos) return {};
  return {ToLower(Clean(line.substr(0, colon))), Clean(line.substr(colon + 2))};
}

}  // namespace

bool IsCertutil(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view original) {
    const std::string line = ToLower(Clean(original));
    return line.starts_with("certutil: ") ||
           (line.contains(" hash of ") && CertutilAlgorithm(line));
  });
}

Status ReadCertutil(LineReader& input, Collector& out) {
  std::optional<std::string> algorithm;
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.empty()) return OkStatus();
    if (const auto named = std::exchange(algorithm, std::nullopt)) {
      return out.Take(ParseLabelledDigest(*named, line), original);
    }
    algorithm = CertutilAlgorithm(line);
    if (StartsWithIgnoringCase(line, "certutil: ") && line.contains("0x")) {
      return out.Take(InvalidArgument("certutil failed to hash a file"), original);
    }
    if (!algorithm && ParseSpelledDigest(line).ok()) {
      return out.Take(InvalidArgument("no line before this one names its algorithm"), original);
    }
    return OkStatus();
  }));
  return algorithm ? out.Take(InvalidArgument("the digest is missing"), "") : OkStatus();
}

bool IsPowerShellList(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view line) {
    return SplitProperty(line).first == "hash";
  });
}

// Properties come in any order, and an empty line ends a record.
Status ReadPowerShellList(LineReader& input, Collector& out) {
  struct Record {
    std::string algorithm;
    std::optional<std::string> hash;
    std::string original;
  } record;
  const auto finish = [&] {
    const Record done = std::exchange(record, {});
    if (!done.hash && done.algorithm.empty()) return OkStatus();
    return out.Take(ParseLabelledDigest(done.algorithm.empty() ? "sha256" : done.algorithm,
                                        done.hash.value_or("")),
                    done.original);
  };
  std::string last_property;
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    const auto [name, value] = SplitProperty(original);
    if (name.empty() && last_property == "hash" && record.hash && record.hash->size() < 256) {
      *record.hash += Clean(original);  // A narrow window wraps the value.
    }
    if (Clean(original).empty())
      return record.hash && !record.algorithm.empty() ? finish() : OkStatus();
    if ((name == "hash" && record.hash) || (name == "algorithm" && !record.algorithm.empty())) {
      AB_RETURN_IF_ERROR(finish());
    }
    if (name == "algorithm") record.algorithm = value;
    if (name == "hash") record = {record.algorithm, std::string(value), std::string(original)};
    if (!name.empty()) last_property = name;
    return OkStatus();
  }));
  return finish();
}

}  // namespace artifact_bloom
