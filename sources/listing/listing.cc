#include "sources/listing/listing.h"

#include "absl/strings/str_split.h"
#include "sources/listing/formats.h"

namespace artifact_bloom {
namespace {

// One key a line, with tabs between its parts. Nothing is trimmed, since spaces count in a key.
void CutKeyList(LineReader& in, DigestExtractor& out) {
  while (in.Next()) {
    const std::string_view line = in.original();
    if (line.empty()) continue;
    const Key key = absl::StrSplit(absl::string_view{line.data(), line.size()}, '\t');
    out.Take(DigestOfKey(key, out.receiver().options().normalization), line);
  }
}

struct Format {
  std::string_view name;
  bool (*matches)(const Preview&);
  void (*cut)(LineReader&, DigestExtractor&);
  bool has_columns = false;
  // Whether the format itself says that its digests are SHA-256.
  bool is_of_sha256 = false;
};

// In the order in which they are tried.
constexpr auto kFormats = std::to_array<Format>({
    {"cargo", AnyLineHas<R"(^\[\[packages?\]\])">, CutTomlLock, false, true},
    {"json", IsJson, CutJson, true},
    {"pip", AnyLineHas<R"(^([^#]*?(--hash=|--hash sha)|(?>[^#]*? @ )[^#\s]*#sha256=))">,
     CutPipRequirements, false, true},
    {"lfs", AnyLineHas<"^(version https://git-lfs|oid sha256:)">, CutLfsPointers, false, true},
    {"certutil",
     AnyLineHas<R"(^certutil: |^(?=.*:$).*?(sha256|)", kFurtherNames, R"(\w{0,3}) hash of )">,
     CutCertutil},
    {"powershell", IsFieldList, CutFieldList, true},
    {"debian", AnyLineHas<R"(^package:(\s|$)|^((checksums-)?sha256|md5sum):$)">, CutDebianControl,
     false, true},
    {"paths", IsPathList, CutPathList},
    {"table", IsTable, CutTable, true},
    {"list", [](const Preview&) { return true; }, CutDigestList},
    {"keys", [](const Preview&) { return false; }, CutKeyList, false, true},
    {"scan", [](const Preview&) { return false; }, ScanAnyText},
});

// With --layout, the only question is what stands around the paths.
std::string_view FormatOfPaths(const Preview& preview, const Layouts& layouts) {
  if (IsJson(preview)) return "json";
  const auto has_path_among_cells = [&](const std::string& line) {
    const std::vector<std::string> cells = absl::StrSplit(line, absl::ByAnyChar(",;|\""));
    return cells.size() > 1 && std::ranges::any_of(cells, [&](const std::string& cell) {
             return !Clean(cell).contains(' ') && IsStorePath(Clean(cell), layouts);
           });
  };
  return std::ranges::any_of(preview.lines, has_path_among_cells) ? "table" : "paths";
}

const Format* Recognise(const Preview& preview, const SourceOptions& options) {
  // A file's name in the output of sha256sum can look like any other format.
  const auto first =
      std::ranges::find_if(preview.lines, [](auto& line) { return !Clean(line).empty(); });
  const bool is_checksums =
      first != preview.lines.end() && IsChecksumLine(Clean(*first), preview.algorithm);
  return std::ranges::find_if(kFormats, [&](const Format& format) {
    if (options.format != "auto") return format.name == options.format;
    if (!options.column.empty()) return format.name == (IsJson(preview) ? "json" : "table");
    if (!options.layouts.empty()) return format.name == FormatOfPaths(preview, options.layouts);
    return is_checksums ? format.name == "list" : format.matches(preview);
  });
}

// A sentence, such as an error, is no header, and nor is a row that was cut short.
bool IsHeader(std::string_view line, bool needs_several_names, Algorithm wanted) {
  line = Clean(line);
  if (Has<R"([\da-f]{7})">(line)) return false;
  for (std::string_view cell, rest = line; !rest.empty();) {
    Consume<"^(.*?)(?:[,;\t]|  |$|", kBar, ")">(rest, cell);
    if (cell == line && (needs_several_names || cell.contains(' '))) break;
    if (LabelsDigest(cell, wanted) && !Has<"[:#/%]| .* ">(Clean(cell))) return true;
  }
  return false;
}

// A query's result without rows: a header alone, "(0 rows)", [], or the AWS command line's None.
bool IsEmptyResult(const Preview& preview) {
  if (!preview.is_whole || CountDigestLike(preview.text) > 0) return false;
  if (IsJson(preview))
    return IsEmptyJson(preview.text) || std::ranges::all_of(preview.lines, IsEmptyJson);
  if (Has<"^(|none|null)$">(Clean(preview.text)) || AnyLineHas<R"(^\(0.{1,45}\)$)">(preview))
    return true;
  std::vector<std::string> lines = preview.lines;
  std::erase_if(lines, [](std::string_view line) { return IsDecoration(Clean(line)); });
  // A spreadsheet may have two titles above its header.
  const auto header = std::ranges::find_if(
      lines, [&](auto& line) { return IsHeader(line, lines.size() > 1, preview.algorithm); });
  return lines.size() <= 3 && lines.end() - header == 1 && !IsFieldList(preview);
}

// Runs `cut` over the preview alone, and takes nothing.
Status TryOnPreview(const Preview& preview, const DigestReceiver& real, Columns& columns,
                    const std::function<void(LineReader&, DigestExtractor&)>& cut) {
  const SourceSink nowhere{[](const SourceEntry&) { return OkStatus(); }};
  DigestReceiver receiver(real.name(), real.options(), nowhere);
  DigestExtractor out(receiver, columns);
  const auto read = [&, rest = preview.text]() mutable -> StatusOr<std::string> {
    if (rest.empty() && !preview.is_whole) return Cancelled("the preview ends");
    return std::exchange(rest, {});
  };
  LineReader in(read, preview, out);
  cut(in, out);
  return absl::IsCancelled(out.status()) ? OkStatus() : out.status();
}

Preview PreviewOf(std::string_view start, const DigestReceiver& receiver, Columns& columns) {
  Preview preview{std::string(start.substr(0, kPreviewBytes)), start.size() <= kPreviewBytes};
  preview.algorithm = receiver.algorithm();
  // A NUL after a line end is padding or damage, and no separator.
  if (Has<R"(^[^\0]++(?<!\n)\0)">(preview.text) &&
      (!preview.is_whole || start.ends_with('\0') || !start.contains('\n'))) {
    preview.terminator = '\0';
  }
  TryOnPreview(preview, receiver, columns, [&](LineReader& in, DigestExtractor&) {
    while (in.Next()) preview.lines.emplace_back(in.original());
  }).IgnoreError();
  if (preview.lines.empty()) preview.lines.push_back(preview.text);
  return preview;
}

Status ReadAs(const Format& format, ByteStream text, const Preview& preview, Columns& columns,
              DigestReceiver& receiver) {
  if (format.name != "keys" && IsEmptyResult(preview)) return OkStatus();
  if (format.has_columns) {
    AB_RETURN_IF_ERROR(TryOnPreview(preview, receiver, columns, format.cut));
    AB_RETURN_IF_ERROR(receiver.Refuse(columns.Choose(receiver.options().column)));
  }
  DigestExtractor out(receiver, columns);
  LineReader in(std::move(text), preview, out);
  format.cut(in, out);
  out.Finish();
  if (!out.status().ok() || Clean(preview.text).empty() || receiver.found() > 0)
    return out.status();
  const std::string passed_over = Describe(receiver.passed_over());
  return receiver.Refuse(InvalidArgument(
      "it holds text but no ", preview.algorithm.title(), " digest ",
      passed_over.empty() ? "" : Cat("in a place for one, and ", passed_over, " "), "(read as ",
      format.name,
      "); name its form with --format, or use --hash for the digest of the file itself"));
}

// Points to --layout for the paths of an unknown store, and to --format scan for other text that
// has digests. A list of digests, or of a known store's paths, needs neither.
std::string AdviceAfterRefusal(const Preview& preview, const DigestReceiver& receiver) {
  const SourceOptions& options = receiver.options();
  if (options.format != "auto" && options.format != "paths") return "";
  UnmatchedFiles paths;
  uint64_t list_lines = 0;
  for (const std::string& line : preview.lines) {
    const std::string_view last_word = Clean(line).substr(Clean(line).find_last_of(" \t") + 1);
    if (IsListLine(Clean(line), preview.algorithm) || IsStorePath(last_word, options.layouts)) {
      ++list_lines;
    } else if (last_word.contains('/') && !Has<R"(["',<@]|https?:)">(last_word)) {
      paths.Note(last_word, preview.algorithm);
    }
  }
  if (2 * paths.count() >= preview.lines.size() || (paths.count() > 0 && !options.layouts.empty()))
    return "; " + paths.Describe();
  if (2 * list_lines >= preview.lines.size() || !options.layouts.empty() ||
      preview.algorithm != kSha256 || !Has<R"([\da-f]{64}|sha256-[a-z\d+/]{43})">(preview.text)) {
    return paths.count() > 0 ? "; " + paths.Describe() : "";
  }
  return Cat(paths.count() > 0 ? "; " + paths.Describe() : "",
             "; or --format scan takes every SHA-256 in the text, but cannot know which of them "
             "name your blobs");
}

}  // namespace

std::vector<std::string> ListingFormats() {
  std::vector<std::string> names = {"auto"};
  for (const Format& format : kFormats) names.emplace_back(format.name);
  return names;
}

Status ReadListing(ByteStream bytes, DigestReceiver& receiver) {
  const SourceOptions& options = receiver.options();
  StatusOr<ByteStream> text = DecodeText(std::move(bytes));
  const StatusOr<std::string> start = text.ok() ? Peek(*text, kPreviewBytes + 1) : text.status();
  if (!start.ok()) return receiver.Refuse(start.status());
  Columns columns(options.layouts);
  const Preview preview = PreviewOf(*start, receiver, columns);
  receiver.set_terminator(preview.terminator);

  const Format* format = Recognise(preview, options);
  if (format == kFormats.end()) return InvalidArgument("unknown format ", Quoted(options.format));
  if (format->is_of_sha256 && receiver.algorithm() != kSha256) {
    return receiver.Refuse(InvalidArgument("the format ", format->name,
                                           " gives digests of sha256, and the algorithm is ",
                                           receiver.algorithm().name()));
  }
  if (!options.column.empty() && !format->has_columns) {
    return InvalidArgument("--column is for the formats table and json");
  }
  if (!options.layouts.empty() && !format->has_columns && format->name != "paths")
    return InvalidArgument("--layout is for the formats paths, table and json");
  Status read = ReadAs(*format, *std::move(text), preview, columns, receiver);
  // Other errors are about a listing that is not whole, which no other way of reading would mend.
  if (!absl::IsInvalidArgument(read) || receiver.has_sink_failed()) return read;
  return WithMessage(read, Cat(read, AdviceAfterRefusal(preview, receiver)));
}

}  // namespace artifact_bloom
