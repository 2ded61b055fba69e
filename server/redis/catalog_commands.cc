#include "server/redis/catalog_commands.h"

#include <absl/strings/numbers.h>
#include <fnmatch.h>

#include "server/redis/redis_key.h"
#include "server/redis/set_commands.h"

namespace artifact_bloom {
namespace {

RedisReply ErrorReply(const Status& cause) {
  return [cause](ReplyWriter& out) { out.Error(cause); };
}

// A catalog is exact and grows as it needs to, so RedisBloom's sizes are only checked.
Status CheckErrorRate(std::string_view text) {
  double rate = 0;
  if (absl::SimpleAtod(std::string(text), &rate) && rate > 0 && rate < 1) return OkStatus();
  return InvalidArgument("the error rate must be between 0 and 1");
}

StatusOr<uint64_t> ParsePositive(std::string_view what, std::string_view text) {
  if (uint64_t number = 0; absl::SimpleAtoi(std::string(text), &number) && number > 0)
    return number;
  return InvalidArgument("the ", what, " must be a whole number above 0");
}

// BF.RESERVE KEY ERROR_RATE CAPACITY [OPTION...]
Status ServeReserve(const CatalogCall& call, Words words) {
  if (words.size() < 4) return WrongArgumentCount("bf.reserve");
  AB_ASSIGN_OR_RETURN(const RedisKey key, RedisKey::Parse(words[1]));
  AB_RETURN_IF_ERROR(CheckErrorRate(words[2]));
  AB_RETURN_IF_ERROR(ParsePositive("capacity", words[3]).status());
  const auto reply = [done = call.done](const StatusOr<Creation>& creation) {
    if (!creation.ok()) return done(ErrorReply(creation.status()));
    done([is_new = creation->is_new](ReplyWriter& out) {
      is_new ? out.Simple("OK") : out.Error("ERR", "item exists");
    });
  };
  call.services.catalogs().Create(call.caller, {.catalog = key.catalog, .limits = call.limits},
                                  reply);
  return OkStatus();
}

// Makes a `latest` read of no digests, which finds out whether the catalog exists, and its size.
void ReadHead(const CatalogCall& call, const std::string& catalog,
              ExistenceService::Callback done) {
  call.services.existence().ExistsAsync(call.caller,
                                        {.catalog = catalog,
                                         .consistency = {Consistency::Mode::kLatest},
                                         .limits = call.limits,
                                         .needs_live_count = true},
                                        std::move(done));
}

void CountExisting(const CatalogCall& call, std::vector<std::string> catalogs, uint64_t count) {
  if (catalogs.empty()) return call.done([count](ReplyWriter& out) { out.Number(count); });
  const std::string catalog = std::move(catalogs.back());
  catalogs.pop_back();
  if (const Status allowed = call.caller.Permit(catalog, Role::kRead); !allowed.ok())
    return call.done(ErrorReply(allowed));
  call.services.registry().Refresh(catalog, [=](const auto& found) {
    if (!found.ok() && !absl::IsNotFound(found.status()))
      return call.done(ErrorReply(found.status()));
    CountExisting(call, catalogs, count + (found.ok() ? 1 : 0));
  });
}

// EXISTS KEY...
Status ServeExists(const CatalogCall& call, Words words) {
  constexpr size_t kMostKeys = 100;
  if (words.size() < 2) return WrongArgumentCount("exists");
  if (words.size() - 1 > kMostKeys)
    return InvalidArgument("EXISTS takes up to ", kMostKeys, " keys");
  std::vector<std::string> catalogs;
  for (const std::string_view text : words.subspan(1)) {
    AB_ASSIGN_OR_RETURN(RedisKey key, RedisKey::Parse(text));
    catalogs.push_back(std::move(key.catalog));
  }
  AB_RETURN_IF_ERROR(call.caller.Charge(catalogs.size()));
  CountExisting(call, std::move(catalogs), 0);
  return OkStatus();
}

struct InfoField {
  std::string_view option;
  std::string_view name;
};
constexpr auto kInfoFields = std::to_array<InfoField>({{"capacity", "Capacity"},
                                                       {"size", "Size"},
                                                       {"filters", "Number of filters"},
                                                       {"items", "Number of items inserted"},
                                                       {"expansion", "Expansion rate"}});

// `only` is the field that the command has asked for, or null.
RedisReply InfoReply(const Coordinator& catalog, uint64_t live_count, const InfoField* only) {
  const std::shared_ptr<const Snapshot> snapshot = catalog.Report().snapshot;
  const FilterInfo filter = snapshot == nullptr ? FilterInfo() : snapshot->base->info();
  // A catalog is never full, since its filter is replaced by a larger one in time.
  const uint64_t capacity = std::max<uint64_t>(live_count + 1, filter.spec.expected_items);
  const std::array<uint64_t, kInfoFields.size()> values = {capacity, filter.layout.bytes(), 1,
                                                           live_count, 2};
  return [values, only](ReplyWriter& out) {
    const bool has_names = only == nullptr || out.version() == 3;
    has_names ? out.BeginMap(only == nullptr ? values.size() : 1) : out.BeginArray(1);
    for (size_t i = 0; i < values.size(); ++i) {
      if (only != nullptr && only != &kInfoFields[i]) continue;
      if (has_names) out.Simple(kInfoFields[i].name);
      out.Number(values[i]);
    }
  };
}

// BF.INFO KEY [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]
Status ServeInfo(const CatalogCall& call, Words words) {
  if (words.size() != 2 && words.size() != 3) return WrongArgumentCount("bf.info");
  AB_ASSIGN_OR_RETURN(const RedisKey key, RedisKey::Parse(words[1]));
  const InfoField* only = nullptr;
  for (const InfoField& field : kInfoFields) {
    if (words.size() == 3 && IsIgnoringCase(words[2], field.option)) only = &field;
  }
  if (words.size() == 3 && only == nullptr) return InvalidArgument("Invalid information value");
  ReadHead(call, key.catalog, [=](const StatusOr<Answers>& head) {
    const auto catalog = call.services.registry().Find(key.catalog);
    if (!head.ok() && !absl::IsNotFound(head.status())) return call.done(ErrorReply(head.status()));
    // Applications look for these very words before they reserve a filter.
    if (!head.ok() || catalog == nullptr) return call.done(ErrorReply(NotFound("not found")));
    call.done(InfoReply(*catalog, head->live_count.value_or(0), only));
  });
  return OkStatus();
}

RedisReply ScanReply(const ScanPage& page, bool is_raw, const std::string& pattern) {
  std::vector<std::string> items;
  for (const Digest& digest : page.digests) {
    std::string item =
        is_raw ? std::string(page.algorithm.Bytes(digest)) : page.algorithm.Hex(digest);
    if (pattern == "*" || fnmatch(pattern.c_str(), item.c_str(), 0) == 0)
      items.push_back(std::move(item));
  }
  return [items = std::move(items), cursor = page.next_cursor](ReplyWriter& out) {
    out.BeginArray(2);
    out.Text(Cat(cursor));
    out.BeginArray(items.size());
    for (const std::string& item : items) out.Text(item);
  };
}

// SSCAN KEY CURSOR [MATCH PATTERN] [COUNT N]
Status ServeScan(const CatalogCall& call, Words words) {
  constexpr uint64_t kUsualCount = 1000;
  constexpr uint64_t kLargestCount = 10'000;
  constexpr size_t kLongestPattern = 256;
  if (words.size() < 3) return WrongArgumentCount("sscan");
  AB_ASSIGN_OR_RETURN(const RedisKey key, RedisKey::Parse(words[1]));
  if (key.has_text_keys)
    return InvalidArgument("a catalog keeps only the digests of text keys, so it cannot list them");
  ScanQuery query{.catalog = key.catalog, .count = kUsualCount, .limits = call.limits};
  if (!absl::SimpleAtoi(std::string(words[2]), &query.cursor))
    return InvalidArgument("invalid cursor");
  std::string pattern = "*";
  for (Words rest = words.subspan(3); !rest.empty(); rest = rest.subspan(2)) {
    if (rest.size() >= 2 && IsIgnoringCase(rest[0], "count")) {
      AB_ASSIGN_OR_RETURN(query.count, ParsePositive("count", rest[1]));
    } else if (rest.size() >= 2 && IsIgnoringCase(rest[0], "match")) {
      pattern = rest[1].substr(0, kLongestPattern + 1);
    } else {
      return InvalidArgument("syntax error");
    }
  }
  if (pattern.size() > kLongestPattern || pattern.contains('\0') ||
      (key.has_raw_digests && pattern != "*"))
    return InvalidArgument("MATCH takes up to ", kLongestPattern,
                           " characters, and is for hex, not for :raw");
  query.count = std::min(query.count, kLargestCount);
  call.services.history().Scan(call.caller, query,
                               [=, done = call.done](const StatusOr<ScanPage>& page) {
                                 done(page.ok() ? ScanReply(*page, key.has_raw_digests, pattern)
                                                : ErrorReply(page.status()));
                               });
  return OkStatus();
}

using ServeCommand = Status (*)(const CatalogCall&, Words);

ServeCommand CatalogCommandNamed(std::string_view name) {
  constexpr auto kCommands =
      std::to_array<std::pair<std::string_view, ServeCommand>>({{"bf.reserve", ServeReserve},
                                                                {"bf.info", ServeInfo},
                                                                {"exists", ServeExists},
                                                                {"sscan", ServeScan}});
  for (const auto& [own, serve] : kCommands) {
    if (IsIgnoringCase(name, own)) return serve;
  }
  return nullptr;
}

}  // namespace

bool IsCatalogCommand(std::string_view name) { return CatalogCommandNamed(name) != nullptr; }

void ServeCatalogCommand(const CatalogCall& call, Words words) {
  if (const Status begun = CatalogCommandNamed(words[0])(call, words); !begun.ok())
    call.done(ErrorReply(begun));
}

StatusOr<BloomInsert> BloomInsert::Parse(Words words) {
  bool has_sizes = false;
  bool forbids_creating = false;
  Words rest = words.subspan(2);
  while (rest.size() >= 2 && !IsIgnoringCase(rest[0], "items")) {
    const std::string option = ToLower(rest[0].substr(0, 16));
    const bool is_flag = option == "nocreate" || option == "nonscaling";
    if (!is_flag && option != "error" && option != "capacity" && option != "expansion")
      return InvalidArgument("Unknown argument received");
    if (!is_flag)
      AB_RETURN_IF_ERROR(option == "error" ? CheckErrorRate(rest[1])
                                           : ParsePositive(option, rest[1]).status());
    has_sizes = has_sizes || option == "error" || option == "capacity";
    forbids_creating = forbids_creating || option == "nocreate";
    rest = rest.subspan(is_flag ? 1 : 2);
  }
  if (rest.size() < 2) return WrongArgumentCount("bf.insert");
  return BloomInsert{rest.subspan(1), has_sizes && !forbids_creating};
}

}  // namespace artifact_bloom
