#include <hiredis/hiredis.h>

#include <iostream>

#include "bench/service/peers.h"
#include "bench/service/socket_peer.h"
#include "src/util/random.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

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

  void Append(std::initializer_list<std::string_view> words,
              std::span<const Digest> digests) const {
    std::string command = Cat("*", words.size() + digests.size(), "\r\n");
    command.reserve(200 + (40 * digests.size()));
    for (const std::string_view word : words)
      command += Cat("$", word.size(), "\r\n", word, "\r\n");
    for (const Digest& digest : digests)
      command.append("$32\r\n").append(AsText(digest.bytes)).append("\r\n");
    redisAppendFormattedCommand(get(), command.data(), command.size());
  }

  // Null if `next` has no reply yet.
  Reply Take(int (*next)(redisContext*, void**)) const {
    void* raw = nullptr;
    if (next(get(), &raw) != REDIS_OK) throw std::runtime_error(Cat("Redis: ", context_->errstr));
    Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
    if (reply && reply->type == REDIS_REPLY_ERROR)
      throw std::runtime_error(Cat("Redis: ", std::string_view(reply->str)));
    return reply;
  }

  Reply Call(std::initializer_list<std::string_view> words,
             std::span<const Digest> digests = {}) const {
    Append(words, digests);
    return Take(redisGetReply);
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

class RedisClient final : public SocketPeer {
 public:
  RedisClient(const std::string& address, RedisType type, std::string key, size_t connections)
      : type_(type), key_(std::move(key)) {
    while (connections_.size() < connections)
      AddSocket(connections_.emplace_back(address).get()->fd);
  }

  bool is_exact() const override { return type_ == RedisType::kSet; }

 private:
  void Queue(size_t connection, std::span<const Digest> digests) override {
    connections_[connection].Append({is_exact() ? "SMISMEMBER" : "BF.MEXISTS", key_}, digests);
  }

  void Flush(size_t connection) override {
    for (int done = 0;
         done == 0 && redisBufferWrite(connections_[connection].get(), &done) == REDIS_OK;) {
    }
  }

  void Read(size_t connection) override { redisBufferRead(connections_[connection].get()); }

  bool TakeReply(size_t connection, std::span<const Digest> /*asked*/,
                 std::vector<uint8_t>& exists) override {
    const RedisConnection::Reply reply = connections_[connection].Take(redisGetReplyFromReader);
    if (reply == nullptr) return false;
    exists.clear();
    for (const redisReply* element : std::span(reply->element, reply->elements))
      exists.push_back(element->integer);
    return true;
  }

  const RedisType type_;
  const std::string key_;
  std::vector<RedisConnection> connections_;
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
  return std::make_unique<RedisClient>(address_, type_, key_, connections);
}

}  // namespace artifact_bloom
