#pragma once

#include "server/redis/redis_key.h"
#include "server/redis/reply_writer.h"
#include "server/redis/set_commands.h"
#include "src/service/write/set_service.h"

namespace artifact_bloom {

// Commands that are served by one call, and so at one version: reads of one catalog, or writes to
// one catalog. They come from a pipeline, or from between MULTI and EXEC. Only its connection's
// thread uses it.
class Batch {
 public:
  bool empty() const { return members_.empty(); }
  size_t command_count() const { return members_.size(); }
  size_t item_count() const { return digest_count_ + key_count_; }
  bool is_write() const { return !empty() && members_.front().command->is_write(); }
  // The memory that it takes until its replies are written.
  uint64_t bytes() const;

  // Whether the command asks for what those before it do, so that adding it changes no reply.
  bool IsLike(const SetCommand& command, const RedisKey& key) const;
  // Whether one call can serve it with those before it, if need be by reading a later version.
  bool CanServe(const SetCommand& command, const RedisKey& key) const;
  // Requires CanServe. `algorithm` is the catalog's, and the same for each command. After an error,
  // the batch is as it was.
  Status Add(const SetCommand& command, const RedisKey& key, Algorithm algorithm, Words items);

  // One of these two takes the items out. The commands stay, for their replies.
  StatusOr<ExistsQuery> TakeQuery();
  StatusOr<SetChanges> TakeChanges();

  // For a read, `flags` is the answer to the query. For a write, it is the result of the changes.
  void WriteReplies(std::span<const uint8_t> flags, uint64_t catalog_size, ReplyWriter& out) const;
  void Clear();

 private:
  struct Member {
    const SetCommand* command;
    bool has_text_keys;
    // Its items, among the batch's digests or among its text keys.
    uint32_t first;
    uint32_t count;
  };

  Status AddDigests(Words items, bool are_raw);
  Status AddTextKeys(Words items);
  // Subjects have their digests first, and then their text keys.
  size_t IndexOf(const Member& member) const {
    return member.first + (member.has_text_keys ? digest_count_ : 0);
  }
  StatusOr<Subjects> TakeSubjects();

  std::vector<Member> members_;
  std::string catalog_;
  Algorithm algorithm_;
  Consistency consistency_;
  std::string packed_;
  std::vector<Key> text_keys_;
  size_t digest_count_ = 0;
  size_t key_count_ = 0;
  size_t key_bytes_ = 0;
};

}  // namespace artifact_bloom
