#include <hiredis/hiredis.h>
#include <unistd.h>

#include <iostream>

#include "bench/service/peers.h"
#include "bench/service/socket_peer.h"
#include "src/util/random.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

std::string BulkString(std::string_view word) {
  return Cat("$", word.size(), "\r\n", word, "\r\n");
}

void AppendDigests(std::span<const Digest> digests, std::string& out) {
  constexpr std::string_view kHeader = "$32\r\n";
  const size_t start = out.size();
  out.resize(start + (digests.size() * (kHeader.size() + Digest::kSize + 2)));
  char* next = &out[start];
  for (const Digest& digest : digests) {
    next = std::ranges::copy(kHeader, next).out;
    next = std::ranges::copy(AsText(digest.bytes), next).out;
    next = std::copy_n("\r\n", 2, next);
  }
}

class RedisConnection {
 public:
  using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

  explicit RedisConnection(const std::string& address)
      : context_(redisConnect(address.substr(0, address.rfind(':')).c_str(),
                              std::stoi(address.substr(address.rfind(':') + 1))),
                 redisFree) {
    if (context_->err != 0) throw std::runtime_error(Cat("cannot connect to Redis at ", address));
  }

  redisContext* get() const { return context_.get(); }

  void Call(std::initializer_list<std::string_view> words,
            std::span<const Digest> digests = {}) const {
    std::string command = Cat("*", words.size() + digests.size(), "\r\n");
    for (const std::string_view word : words) command += BulkString(word);
    AppendDigests(digests, command);
    redisAppendFormattedCommand(get(), command.data(), command.size());
    void* raw = nullptr;
    if (redisGetReply(get(), &raw) != REDIS_OK)
      throw std::runtime_error(Cat("Redis: ", context_->errstr));
    const Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
    if (reply->type == REDIS_REPLY_ERROR)
      throw std::runtime_error(Cat("Redis: ", std::string_view(reply->str)));
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

// It reads replies where they lie. With hiredis's allocations, it would be slower than the servers.
class RedisClient final : public SocketPeer {
 public:
  RedisClient(const std::string& address, RedisType type, const std::string& key,
              size_t connections)
      : type_(type),
        key_(BulkString(key)),
        for_one_(BulkString(type == RedisType::kSet ? "SISMEMBER" : "BF.EXISTS")),
        for_many_(BulkString(type == RedisType::kSet ? "SMISMEMBER" : "BF.MEXISTS")) {
    while (lines_.size() < connections)
      AddSocket(lines_.emplace_back(RedisConnection(address)).connection.get()->fd);
  }

  bool is_exact() const override { return type_ == RedisType::kSet; }

 private:
  struct Line {
    RedisConnection connection;
    std::string unsent;
    std::string received;
    size_t taken = 0;
  };

  void Queue(size_t connection, std::span<const Digest> digests) override {
    std::string& out = lines_[connection].unsent;
    out.append("*").append(std::to_string(2 + digests.size())).append("\r\n");
    out.append(digests.size() == 1 ? for_one_ : for_many_).append(key_);
    AppendDigests(digests, out);
  }

  void Flush(size_t connection) override {
    Line& line = lines_[connection];
    if (line.unsent.empty()) return;
    if (write(line.connection.get()->fd, line.unsent.data(), line.unsent.size()) !=
        std::ssize(line.unsent))
      throw std::runtime_error("cannot write to Redis");
    line.unsent.clear();
  }

  void Read(size_t connection) override {
    Line& line = lines_[connection];
    const ssize_t size = read(line.connection.get()->fd, buffer_.data(), buffer_.size());
    if (size <= 0) throw std::runtime_error("Redis has closed the connection");
    line.received.erase(0, std::exchange(line.taken, 0)).append(buffer_.data(), size);
  }

  bool TakeReply(size_t connection, std::span<const Digest> asked,
                 std::vector<uint8_t>& exists) override {
    constexpr size_t kFlagSize = 4;
    Line& line = lines_[connection];
    std::string_view reply = std::string_view(line.received).substr(line.taken);
    if (reply.starts_with('-')) throw std::runtime_error(Cat("Redis: ", reply));
    const std::string header = asked.size() == 1 ? "" : Cat("*", asked.size(), "\r\n");
    const size_t size = header.size() + (kFlagSize * asked.size());
    if (reply.size() < size) return false;
    if (!reply.starts_with(header)) throw std::runtime_error("a reply has the wrong length");
    line.taken += size;
    reply.remove_prefix(header.size());
    exists.resize(asked.size());
    for (size_t i = 0; i < asked.size(); ++i) exists[i] = reply[(kFlagSize * i) + 1] - '0';
    return true;
  }

  const RedisType type_;
  const std::string key_;
  const std::string for_one_;
  const std::string for_many_;
  std::vector<Line> lines_;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
};

}  // namespace

RedisKey::RedisKey(std::string address, RedisType type, uint64_t size)
    : address_(std::move(address)),
      type_(type),
      key_(Cat("artifact-bloom-bench:", SecretRandom())) {
  const RedisConnection redis(address_);
  if (type == RedisType::kBloom) redis.Call({"BF.RESERVE", key_, "0.001", Cat(size), "NONSCALING"});
  constexpr uint64_t kBatch = 10'000;
  for (uint64_t first = 0; first < size; first += kBatch) {
    redis.Call({type == RedisType::kSet ? "SADD" : "BF.MADD", key_},
               Samples(kMembers, std::min(kBatch, size - first), first));
  }
}

RedisKey::~RedisKey() {
  try {
    RedisConnection(address_).Call({"UNLINK", key_});
  } catch (const std::exception& error) {
    std::cerr << "the key " << key_ << " is left behind: " << error.what() << '\n';
  }
}

std::unique_ptr<Peer> RedisKey::NewPeer(size_t connections) const {
  return RedisPeer(address_, key_, connections, type_);
}

std::unique_ptr<Peer> RedisPeer(const std::string& address, const std::string& key,
                                size_t connections, RedisType type) {
  return std::make_unique<RedisClient>(address, type, key, connections);
}

}  // namespace artifact_bloom
