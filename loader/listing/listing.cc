#include "loader/listing/listing.h"

#include <algorithm>
#include <array>

#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

struct Form {
  std::string_view name;
  bool (*matches)(const LineReader&);
  Status (*read)(LineReader&, Collector&);
};

// In the order in which they are tried.
constexpr std::array<Form, 11> kForms = {{
    {"cargo", IsCargoLock, ReadCargoLock},
    {"json", IsJson, ReadJson},
    {"pip", IsPipRequirements, ReadPipRequirements},
    {"lfs", IsLfsPointer, ReadLfsPointers},
    {"certutil", IsCertutil, ReadCertutil},
    {"powershell", IsPowerShellList, ReadPowerShellList},
    {"debian", IsDebianControl, ReadDebianControl},
    {"table", IsTable, ReadTable},
    {"paths", IsPathList, ReadPathList},
    {"list", [](const LineReader&) { return true; }, ReadDigestList},
    {"keys", [](const LineReader&) { return false; }, ReadKeyList},
}};

bool TakesColumn(const Form& form) { return form.name == "json" || form.name == "table"; }

const Form* Recognise(const LineReader& input, const SourceOptions& options) {
  // A file's name in the output of sha256sum can look like any other form.
  const auto& lines = input.sample_lines();
  const auto first = std::ranges::find_if(lines, [](auto line) { return !Clean(line).empty(); });
  const bool is_checksums = first != lines.end() && IsChecksumLine(Clean(*first));
  return std::ranges::find_if(kForms, [&](const Form& form) {
    if (options.format != "auto") return form.name == options.format;
    if (!options.column.empty())
      return form.name == "table" || (TakesColumn(form) && form.matches(input));
    return is_checksums ? form.name == "list" : form.matches(input);
  });
}

}  // namespace

std::vector<std::string> ListingFormats() {
  std::vector<std::string> names = {"auto"};
  for (const Form& form : kForms) names.emplace_back(form.name);
  return names;
}

Status ReadListing(ByteStream bytes, Collector& collector) {
  StatusOr<ByteStream> text = DecodeText(std::move(bytes));
  if (!text.ok()) return collector.Refuse(text.status());
  bool has_text = false;
  LineReader input(
      [&](std::span<char> buffer) {
        StatusOr<size_t> size = (*text)(buffer);
        has_text = has_text || !Clean({buffer.data(), size.value_or(0)}).empty();
        return size;
      },
      collector);
  AB_RETURN_IF_ERROR(input.ReadSample());

  const SourceOptions& options = collector.options();
  const Form* form = Recognise(input, options);
  if (form == kForms.end()) return InvalidArgument("unknown format ", Quoted(options.format));
  if (!options.column.empty() && !TakesColumn(*form)) {
    return InvalidArgument("--column is for the formats table and json");
  }
  AB_RETURN_IF_ERROR(form->read(input, collector));
  collector.set_line(0);
  if (has_text && collector.found() == 0) {
    return collector.Refuse(InvalidArgument(
        "it holds text but no SHA-256 digest (read as ", form->name,
        "); name its form with --format, or use --hash for the digest of the file itself"));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
