#pragma once

#include <array>

#include "server/redis/command_reader.h"

namespace artifact_bloom {

// A command of Redis's sets or of RedisBloom that reads or changes one catalog. Its first argument
// is the key, and the others are items.
struct SetCommand {
  enum class Action : uint8_t { kCheck, kCount, kAdd, kRemove };
  enum class Items : uint8_t { kNone, kOne, kMany, kAfterOptions };
  // An item's flag says that it is present or, for a write, that the write changed it.
  enum class Reply : uint8_t { kFlag, kArrayOfFlags, kSumOfFlags, kCatalogSize };

  // Null if there is none of that name, in any case.
  static const SetCommand* Named(std::string_view name);

  bool is_write() const { return action == Action::kAdd || action == Action::kRemove; }
  bool is_of_redisbloom() const { return name.starts_with("bf."); }
  bool Takes(Words words) const {
    if (items == Items::kMany || items == Items::kAfterOptions) return words.size() >= 3;
    return words.size() == (items == Items::kOne ? 3 : 2);
  }

  std::string_view name;
  Action action;
  Items items;
  Reply reply;
};

inline const SetCommand* SetCommand::Named(std::string_view name) {
  static constexpr auto kAll = std::to_array<SetCommand>({
      {"sismember", Action::kCheck, Items::kOne, Reply::kFlag},
      {"bf.exists", Action::kCheck, Items::kOne, Reply::kFlag},
      {"smismember", Action::kCheck, Items::kMany, Reply::kArrayOfFlags},
      {"bf.mexists", Action::kCheck, Items::kMany, Reply::kArrayOfFlags},
      {"sadd", Action::kAdd, Items::kMany, Reply::kSumOfFlags},
      {"srem", Action::kRemove, Items::kMany, Reply::kSumOfFlags},
      {"bf.add", Action::kAdd, Items::kOne, Reply::kFlag},
      {"bf.madd", Action::kAdd, Items::kMany, Reply::kArrayOfFlags},
      {"bf.insert", Action::kAdd, Items::kAfterOptions, Reply::kArrayOfFlags},
      {"scard", Action::kCount, Items::kNone, Reply::kCatalogSize},
      {"bf.card", Action::kCount, Items::kNone, Reply::kCatalogSize},
  });
  for (const SetCommand& command : kAll) {
    if (IsIgnoringCase(name, command.name)) return &command;
  }
  return nullptr;
}

inline Status WrongArgumentCount(std::string_view command) {
  return InvalidArgument("wrong number of arguments for '", command, "' command");
}

}  // namespace artifact_bloom
