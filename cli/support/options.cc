#include "cli/support/options.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

StatusOr<uint64_t> ParseBytes(const std::string& text) {
  for (const auto& [suffix, shift] : {std::pair("KiB", 10), {"MiB", 20}, {"GiB", 30}}) {
    if (!text.ends_with(suffix)) continue;
    AB_ASSIGN_OR_RETURN(const uint64_t count,
                        ParseCount(text.substr(0, text.size() - 3), 0, 1 << 30));
    return count << shift;
  }
  const StatusOr<uint64_t> bytes = ParseCount(text);
  return bytes.ok() ? bytes
                    : InvalidArgument(Quoted(text), " is not a size such as 1000000 or 512MiB");
}

}  // namespace

CLI::Option* AddParsed(CLI::App& app, const std::string& name, const std::string& type,
                       const std::string& help,
                       const std::function<Status(const std::string&)>& parse) {
  const auto callback = [name, parse](const std::string& text) {
    if (const Status parsed = parse(text); !parsed.ok())
      throw CLI::ValidationError(name, Cat(parsed));
  };
  return app.add_option_function<std::string>(name, callback, help)->type_name(type);
}

CLI::Option* AddRepeated(CLI::App& app, const std::string& name, const std::string& type,
                         const std::string& help,
                         const std::function<Status(const std::string&)>& parse) {
  const auto callback = [name, parse](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      if (const Status parsed = parse(text); !parsed.ok())
        throw CLI::ValidationError(name, Cat(parsed));
    }
    return true;
  };
  return app.add_option(name, callback, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

StatusOr<uint64_t> ParseCount(const std::string& text, uint64_t least, uint64_t most) {
  uint64_t count = 0;
  if (!absl::SimpleAtoi(text, &count))
    return InvalidArgument(Quoted(text), " is not a whole number of 0 or more");
  if (count < least) return InvalidArgument("it must be at least ", least);
  if (count > most) return InvalidArgument("it must be at most ", most);
  return count;
}

CLI::Option* AddText(CLI::App& app, const std::string& name, const std::string& type,
                     std::string& target, const std::string& help) {
  return AddParsed(app, name, type, help,
                   [&target](const std::string& text) {
                     target = text;
                     // An unset shell variable must not turn a safeguard off.
                     return text.empty() ? InvalidArgument("it is empty") : OkStatus();
                   })
      ->default_str(target);
}

CLI::Option* AddCount(CLI::App& app, const std::string& name, uint64_t& target,
                      const std::string& help, uint64_t least, uint64_t most) {
  return AddParsed(app, name, "N", help,
                   [&target, least, most](const std::string& text) -> Status {
                     AB_ASSIGN_OR_RETURN(target, ParseCount(text, least, most));
                     return OkStatus();
                   })
      ->default_str(target == 0 ? "" : Cat(target));
}

CLI::Option* AddSize(CLI::App& app, const std::string& name, uint64_t& target,
                     const std::string& help, uint64_t least) {
  const bool is_whole_gib = target % (1 << 30) == 0;
  return AddParsed(app, name, "SIZE", help,
                   [&target, least](const std::string& text) -> Status {
                     AB_ASSIGN_OR_RETURN(target, ParseBytes(text));
                     return target >= least
                                ? OkStatus()
                                : InvalidArgument("it must be at least ", HumanBytes(least));
                   })
      ->default_str(is_whole_gib ? Cat(target >> 30, "GiB") : Cat(target >> 20, "MiB"));
}

CLI::Option* AddDuration(CLI::App& app, const std::string& name, Duration& target,
                         const std::string& help) {
  return AddParsed(app, name, "DURATION", help,
                   [&target](const std::string& text) -> Status {
                     AB_ASSIGN_OR_RETURN(target, ParseDuration(text));
                     return OkStatus();
                   })
      ->default_str(FormatDuration(target));
}

CLI::Option* AddChoice(CLI::App& app, const std::string& name, std::string& target,
                       const std::vector<std::string>& choices, const std::string& help) {
  const std::string list = absl::StrJoin(choices, "|");
  return AddParsed(app, name, list, help,
                   [&target, choices, list](const std::string& text) {
                     target = text;
                     return std::ranges::count(choices, text) > 0
                                ? OkStatus()
                                : InvalidArgument("it must be ", list);
                   })
      ->default_str(target);
}

void AddCatalogOption(CLI::App& app, std::string& catalog) {
  AddParsed(app, "--catalog", "NAME", "The catalog", [&catalog](const std::string& name) {
    catalog = name;
    return CheckCatalogName(name);
  })->default_str(catalog);
}

CLI::Option* AddVersionOption(CLI::App& app, const std::string& name, const std::string& help,
                              const std::function<void(uint64_t)>& take) {
  return AddParsed(app, name, "VERSION", help, [take](const std::string& text) -> Status {
    AB_ASSIGN_OR_RETURN(const uint64_t version, ParseCount(text));
    take(version);
    return OkStatus();
  });
}

CLI::Option* AddCommitIdOption(CLI::App& app, const std::string& help,
                               const std::function<void(const std::string&)>& take) {
  return AddParsed(app, "--commit-id", "HEX", help, [take](const std::string& hex) -> Status {
    AB_ASSIGN_OR_RETURN(const CommitId id, IdFromHex(hex));
    take(std::string(AsText(id)));
    return OkStatus();
  });
}

void AddSettingsOptions(CLI::App& app, CatalogSettings& settings) {
  AddParsed(app, "--algorithm", "NAME",
            "The hash function: sha256 (the default), sha512-256, blake2b-256, blake3, sha1 or md5",
            [&settings](const std::string& name) -> Status {
              AB_ASSIGN_OR_RETURN(settings.algorithm, Algorithm::Named(name));
              return OkStatus();
            });
  AddParsed(app, "--key-normalization", "none|nfc", "How the parts of text keys are normalised",
            [&normalization = settings.normalization](const std::string& name) {
              normalization = KeyNormalizationNamed(name);
              return NameOf(*normalization) == name ? OkStatus()
                                                    : InvalidArgument("it must be none or nfc");
            });
}

void AddFilterOptions(CLI::App& app, FilterSpec& spec, uint64_t& max_bytes,
                      const std::string& expected_help) {
  AddParsed(app, "--filter", "blocked|classic", "The kind of Bloom filter",
            [&spec](const std::string& name) {
              spec.kind = name == "classic" ? FilterKind::kClassic : FilterKind::kBlocked;
              return NameOf(spec.kind) == name ? OkStatus()
                                               : InvalidArgument("it must be blocked or classic");
            })
      ->default_str("blocked");
  AddParsed(app, "--target-fpp", "RATE", "The false-positive rate to size the filter for",
            [&spec](const std::string& text) {
              if (!absl::SimpleAtod(text, &spec.target_fpp))
                return InvalidArgument("invalid rate ", Quoted(text));
              return CheckSpec({spec.kind, 1, spec.target_fpp});
            })
      ->default_str(Cat(spec.target_fpp));
  AddParsed(app, "--expected-items", "N", expected_help, [&spec](const std::string& text) {
    const StatusOr<uint64_t> count = ParseCount(text, 1);
    spec.expected_items = count.value_or(0);
    return WithContext(count.status(), "invalid expected count");
  });
  AddSize(app, "--max-filter-bytes", max_bytes, "The largest filter to allocate", 1);
}

CLI::Option* FromEnvironment(CLI::Option* option) {
  std::string name = absl::AsciiStrToUpper(option->get_lnames().front());
  std::ranges::replace(name, '-', '_');
  return option->envname("ARTIFACT_BLOOM_" + name);
}

}  // namespace artifact_bloom
