#pragma once

#include <functional>

#include "server/redis/command_reader.h"
#include "server/redis/reply_writer.h"
#include "src/service/services.h"

// The commands that are about a catalog as a whole: BF.RESERVE, BF.INFO, EXISTS and SSCAN. Each is
// served by a call of its own.
namespace artifact_bloom {

// Writes a command's reply, on its connection's thread.
using RedisReply = std::function<void(ReplyWriter&)>;

// What such a command is served with. `done` may be called on any thread.
struct CatalogCall {
  Services& services;
  Caller caller;
  CallLimits limits;
  std::function<void(const RedisReply&)> done;
};

bool IsCatalogCommand(std::string_view name);
// Requires IsCatalogCommand(words[0]). Never blocks, and calls `done` once.
void ServeCatalogCommand(const CatalogCall& call, Words words);

// BF.INSERT KEY [CAPACITY N] [ERROR RATE] [EXPANSION N] [NOCREATE] [NONSCALING] ITEMS ITEM...
struct BloomInsert {
  static StatusOr<BloomInsert> Parse(Words words);

  Words items;
  // Whether it gives a capacity or an error rate, and so shows that it means to create the filter.
  bool may_create = false;
};

}  // namespace artifact_bloom
