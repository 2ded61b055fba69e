#include "sources/listing/formats.h"

// The forms in which a digest follows a fixed word.

namespace artifact_bloom {
namespace {

std::string_view WithoutComment(std::string_view line, DigestExtractor& out) {
  const size_t comment = line.contains('#') ? line.find(" #") : std::string_view::npos;
  if (comment != std::string_view::npos) out.PassOver(CellRole::kComment, line.substr(comment));
  return line.substr(0, comment);
}

void CutRequirement(std::string_view line, Record& record) {
  if (line.ends_with('\\')) line.remove_suffix(1);
  while (!line.empty()) {
    std::string_view word = TakeWord(line);
    const bool is_option = StartsWithIgnoringCase(word, "--hash");
    if (is_option) word = word.size() > 6 ? word.substr(std::strlen("--hash=")) : TakeWord(line);
    if (word.ends_with('\\') || word.ends_with(';')) word.remove_suffix(1);
    const bool is_digest = is_option || (word.contains('#') && Has<"sha256=">(word));
    if (!is_digest && CountDigestLike(word) == 0) continue;
    record.cells.push_back(
        {is_digest ? CellRole::kDigest : CellRole::kBeside, word, "requirement name"});
  }
}

// The section "Files" lists MD5 sums.
std::string_view ReasonForDebianField(std::string_view field) {
  const bool is_other = IsIgnoringCase(field, "files") || NamesOtherAlgorithm(field, kSha256);
  return is_other ? kAnotherAlgorithm : kNotChosen;
}

}  // namespace

void CutTomlLock(LineReader& in, DigestExtractor& out) {
  // An inline table has several pairs on a line. A string in an array has no key.
  constexpr Literal kPair = R"re(^[{},\s]*+(?:("[^"]*+"|[^"={},]*+)\s*=)?\s*+"?([^{},"]*+)"?)re";
  // The first version of Cargo's format has: "checksum NAME VERSION (SOURCE)" = "hex"
  constexpr Literal kDigestKey = R"(^((checksum|hash|sha256)\s*$|"checksum ))";
  while (in.NextWithContent()) {
    out.Refuse(CheckIsNoError(in.original()));
    std::string_view line = WithoutComment(in.line(), out);
    const bool has_key =
        line.contains("checksum") || line.contains("hash") || line.contains("sha256");
    if (!has_key && CountDigestLike(line) == 0) continue;
    Record record({}, in.original());
    for (std::string_view key, value; !line.empty() && Consume<kPair>(line, key, value);) {
      // Poetry's content-hash is of the project's own settings.
      const CellRole other = Has<"^content-hash">(key) ? CellRole::kOtherField : CellRole::kBeside;
      const bool is_digest = Has<kDigestKey>(key) && (!value.empty() || line.empty());
      record.cells.push_back(
          {CellRole::kOtherField, {key.begin(), key.empty() ? key.end() : value.begin()}});
      record.cells.push_back(
          {is_digest ? CellRole::kDigest : other, Trim(value), key.empty() ? "name" : Trim(key)});
    }
    out.Settle(record);
  }
}

void CutPipRequirements(LineReader& in, DigestExtractor& out) {
  std::string requirement;
  while (in.NextWithContent()) {
    out.Refuse(CheckIsNoError(in.original()));
    const std::string_view line = WithoutComment(in.line(), out);
    if (!line.starts_with('-')) requirement = std::to_string(out.receiver().line());
    Record record({}, in.original(), requirement);
    CutRequirement(line, record);
    if (!record.cells.empty()) out.Settle(record);
  }
}

void CutLfsPointers(LineReader& in, DigestExtractor& out) {
  bool awaits_oid = false;
  while (in.Next()) {
    out.Refuse(CheckToolWentOn(in.line()));
    std::string_view value = in.line();
    const std::string_view name = TakeWord(value);
    if (IsIgnoringCase(name, "version") && std::exchange(awaits_oid, true))
      out.Reject(LacksField("oid"));
    if (IsIgnoringCase(name, "oid")) {
      awaits_oid = false;
      out.Settle({{{CellRole::kDigest, value}}, in.original()});
    } else {
      out.PassOver(CellRole::kOtherField, in.line());
    }
  }
  if (awaits_oid) out.Reject(LacksField("oid"));
}

// "SHA256 hash of NAME:", in any language, names the algorithm of the next line.
void CutCertutil(LineReader& in, DigestExtractor& out) {
  std::string algorithm;
  while (in.NextWithContent()) {
    out.Refuse(CheckIsNoError(in.original()));
    const std::string_view line = in.line();
    if (std::string_view name; !algorithm.empty()) {
      out.Settle({{{CellRole::kAlgorithm, algorithm}, {CellRole::kDigest, line}}, in.original()});
      algorithm.clear();
    } else if (line.ends_with(':') &&
               Has<R"(\b(sha256|)", kFurtherNames, R"(\w*)\b)">(line, name)) {
      algorithm = ToLower(name);
      out.PassOver(CellRole::kFileName, line);
    } else if (Has<"^certutil: .*0x">(line)) {
      out.Reject(InvalidArgument("certutil failed to hash a file"));
    } else if (!Has<"^certutil: ">(line) && FindDigest(line, out.algorithm())) {
      out.Reject(InvalidArgument("no line before this one names its algorithm"));
    } else {
      out.PassOver(CellRole::kFileName, line);
    }
  }
  if (!algorithm.empty()) out.Reject(InvalidArgument("the digest is missing"));
}

// Packages, Sources, Release, InRelease, .dsc and .changes files.
void CutDebianControl(LineReader& in, DigestExtractor& out) {
  std::string field;
  const auto is_in = [&](std::string_view name) { return IsIgnoringCase(field, name); };
  bool has_file = false;
  bool has_digest = false;
  const auto end_package = [&] {
    if (has_file && !has_digest)
      out.Reject(InvalidArgument("the package before has no SHA256 field"));
    has_file = has_digest = false;
  };
  while (in.NextWithContent()) {
    out.Refuse(CheckIsNoError(in.original()));
    const std::string_view line = in.line();
    const bool goes_on = in.original()[0] == ' ' || in.original()[0] == '\t';
    std::string_view rest = line;
    const bool starts_field = !goes_on && TakeWord(rest).ends_with(':');
    std::string_view value = starts_field ? rest : line;
    if (starts_field) field = line.substr(0, line.find(':'));
    if (starts_field && is_in("package")) end_package();
    has_file = has_file || is_in("filename");
    if (is_in("sha256") || is_in("checksums-sha256")) {
      has_digest = true;
      if (value.empty()) continue;
      out.Settle(
          {{{CellRole::kDigest, TakeWord(value)}, {CellRole::kFileName, value}}, in.original()});
    } else if (!starts_field && !goes_on && LooksLikeDigest(line)) {
      out.Reject(InvalidArgument(Quoted(line), " is not a field"));
    } else if (const size_t tokens = CountDigestLike(line); tokens > 0) {
      out.receiver().PassOver(ReasonForDebianField(field), tokens);
    }
  }
  end_package();
}

}  // namespace artifact_bloom
