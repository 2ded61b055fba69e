#include "server/redis/batch.h"

#include <algorithm>
#include <cstring>

#include "src/service/request_budget.h"

namespace artifact_bloom {
namespace {

// Of raw digests with 32 bytes, one in sixty million million is all printable, and with 16 bytes
// one in eight million.
bool CouldBeText(std::string_view item) {
  // This settles nearly every raw digest, without a branch for each byte.
  constexpr size_t kShortestDigest = 16;
  uint8_t bits = 0;
  for (size_t i = 0; i < kShortestDigest; ++i) bits |= static_cast<uint8_t>(item[i]);
  return bits < 0x80 && std::ranges::all_of(item, [](char c) { return absl::ascii_isprint(c); });
}

}  // namespace

uint64_t Batch::bytes() const {
  // A digest is copied on its way to the database, and a text key is a vector of strings.
  constexpr uint64_t kBytesPerItem = 128;
  return ((item_count() + members_.size()) * kBytesPerItem) + key_bytes_;
}

bool Batch::IsLike(const SetCommand& command, const RedisKey& key) const {
  return empty() ||
         (CanServe(command, key) && (is_write() || key.consistency.mode == consistency_.mode));
}

bool Batch::CanServe(const SetCommand& command, const RedisKey& key) const {
  if (empty()) return true;
  if (key.catalog != catalog_ || command.is_write() != is_write()) return false;
  return is_write() || (key.consistency.NamesVersion() == consistency_.NamesVersion() &&
                        key.consistency.version == consistency_.version);
}

Status Batch::Add(const SetCommand& command, const RedisKey& key, Algorithm algorithm,
                  Words items) {
  if (item_count() + items.size() > kMaxBatchSize || members_.size() == kMaxBatchSize)
    return BatchIsTooLarge();
  algorithm_ = algorithm;
  const size_t first = key.has_text_keys ? key_count_ : digest_count_;
  AB_RETURN_IF_ERROR(key.has_text_keys ? AddTextKeys(items)
                                       : AddDigests(items, key.has_raw_digests));
  if (empty()) catalog_ = key.catalog;
  if (empty() || key.consistency.mode == Consistency::Mode::kLatest) consistency_ = key.consistency;
  members_.emplace_back(&command, key.has_text_keys, first, items.size());
  return OkStatus();
}

Status Batch::AddDigests(Words items, bool are_raw) {
  const size_t start = packed_.size();
  packed_.resize(start + (items.size() * Digest::kSize));
  char* next = &packed_[start];
  const size_t raw_size = algorithm_.size();
  for (const std::string_view item : items) {
    if (item.size() == raw_size && (are_raw || !CouldBeText(item))) {
      std::memcpy(next, item.data(), raw_size);
    } else if (const StatusOr<Digest> digest = algorithm_.Parse(item); digest.ok()) {
      std::memcpy(next, digest->bytes.data(), Digest::kSize);
    } else {
      packed_.resize(start);
      if (!IsValidUtf8(item)) return algorithm_.RefuseSize(item.size());
      return InvalidArgument(
          digest.status(),
          algorithm_ == kSha256 ? "; for items of any text, put :keys after the key" : "",
          item.size() == raw_size
              ? Cat("; for any ", raw_size, " raw bytes, put :raw after the key")
              : "");
    }
    next += Digest::kSize;
  }
  digest_count_ += items.size();
  return OkStatus();
}

Status Batch::AddTextKeys(Words items) {
  AB_RETURN_IF_ERROR(CheckTakesKeys(algorithm_));
  if (const auto bad = std::ranges::find_if_not(items, IsValidUtf8); bad != items.end())
    return InvalidArgument("invalid key: ", Quoted(*bad), " is not valid UTF-8");
  size_t bytes = key_bytes_;
  for (const std::string_view item : items) bytes += item.size();
  if (bytes > kMaxMessageBytes) {
    return InvalidArgument("the text keys of a transaction may have ", HumanBytes(kMaxMessageBytes),
                           " in all");
  }
  key_bytes_ = bytes;
  for (const std::string_view item : items) {
    text_keys_.emplace_back().emplace_back(item);
  }
  key_count_ += items.size();
  return OkStatus();
}

StatusOr<Subjects> Batch::TakeSubjects() {
  return Subjects::FromDigests(std::exchange(packed_, {}), algorithm_,
                               std::exchange(text_keys_, {}));
}

StatusOr<ExistsQuery> Batch::TakeQuery() {
  AB_ASSIGN_OR_RETURN(Subjects subjects, TakeSubjects());
  const auto counts = [](const Member& member) {
    return member.command->action == SetCommand::Action::kCount;
  };
  return ExistsQuery{.catalog = catalog_,
                     .subjects = std::move(subjects),
                     .consistency = consistency_,
                     .needs_live_count = std::ranges::any_of(members_, counts)};
}

StatusOr<SetChanges> Batch::TakeChanges() {
  AB_ASSIGN_OR_RETURN(Subjects subjects, TakeSubjects());
  SetChanges changes{catalog_, std::move(subjects)};
  for (const Member& member : members_) {
    changes.steps.emplace_back(member.command->action == SetCommand::Action::kAdd, IndexOf(member),
                               member.count);
  }
  return changes;
}

void Batch::WriteReplies(std::span<const uint8_t> flags, uint64_t catalog_size,
                         ReplyWriter& out) const {
  using enum SetCommand::Reply;
  for (const Member& member : members_) {
    const SetCommand& command = *member.command;
    const std::span<const uint8_t> own = flags.subspan(IndexOf(member), member.count);
    if (command.reply == kCatalogSize) {
      out.Number(catalog_size);
    } else if (command.reply == kSumOfFlags) {
      out.Number(std::ranges::count(own, 1));
    } else {
      if (command.reply == kArrayOfFlags) out.BeginArray(own.size());
      out.Flags(own, command.is_of_redisbloom());
    }
  }
}

void Batch::Clear() {
  // The room for a usual pipeline is kept, and that for a long one is given back.
  constexpr size_t kUsualCommands = 128;
  std::vector<Member> room = std::move(members_);
  *this = {};
  room.clear();
  if (room.capacity() <= kUsualCommands) members_ = std::move(room);
}

}  // namespace artifact_bloom
