#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// certutil -hashfile: one line names the algorithm of the next.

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

}  // namespace

bool IsCertutil(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view original) {
    const std::string line = ToLower(Clean(original));
    return line.starts_with("certutil: ") ||
           (line.contains(" hash of ") && CertutilAlgorithm(line));
  });
}

Status CutCertutil(LineReader& input, Ledger& ledger) {
  Collector& out = ledger.out();
  std::optional<std::string> algorithm;
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.empty()) return OkStatus();
    if (const auto named = std::exchange(algorithm, std::nullopt)) {
      return ledger.Settle({original, {{Place::kAlgorithm, *named}, {Place::kDigest, line}}});
    }
    algorithm = CertutilAlgorithm(line);
    if (StartsWithIgnoringCase(line, "certutil: ") && line.contains("0x")) {
      return out.Take(InvalidArgument("certutil failed to hash a file"), original);
    }
    if (!algorithm && FindDigest(line)) {
      return out.Take(InvalidArgument("no line before this one names its algorithm"), original);
    }
    return ledger.Settle(Place::kFileName, line);
  }));
  return algorithm ? out.Take(InvalidArgument("the digest is missing"), "") : OkStatus();
}

}  // namespace artifact_bloom
