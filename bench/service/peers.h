#pragma once

#include <memory>
#include <string>

#include "bench/service/workload.h"

// A request for one digest uses the peer's call for one. Where there are more slots than
// connections, requests are pipelined.
namespace artifact_bloom {

enum class GrpcCall : uint8_t {
  kRead,
  kLatestRead,
  kLeasedRead,
  kReadOfEmptyServer,
  kUpdate,
  kUpdateWithId
};
inline bool IsWrite(GrpcCall call) {
  return call == GrpcCall::kUpdate || call == GrpcCall::kUpdateWithId;
}

std::unique_ptr<Peer> GrpcPeer(const std::string& address, GrpcCall call = GrpcCall::kRead);
// Single checks on keep-alive connections.
std::unique_ptr<Peer> HttpPeer(int port, size_t connections, bool is_latest);
// The first two use the table `plain`. The last finds digests in `protected`, and marks them as
// used.
enum class PostgresCall : uint8_t { kRead, kInsert, kProtect };

// Prepared binary queries.
std::unique_ptr<Peer> PostgresPeer(const std::string& url, size_t connections,
                                   PostgresCall call = PostgresCall::kRead);

enum class RedisType : uint8_t { kSet, kBloom };

// For any server that speaks the Redis protocol, ours included.
std::unique_ptr<Peer> RedisPeer(const std::string& address, const std::string& key,
                                size_t connections, RedisType type = RedisType::kSet);

// The members under a key of its own, which is deleted with this object.
class RedisKey {
 public:
  RedisKey(std::string address, RedisType type, uint64_t size);
  RedisKey(const RedisKey&) = delete;
  RedisKey& operator=(const RedisKey&) = delete;
  ~RedisKey();

  std::unique_ptr<Peer> NewPeer(size_t connections) const;

 private:
  const std::string address_;
  const RedisType type_;
  const std::string key_;
};

// A gRPC server on a completion queue that says "absent" to everything, until it is killed.
void RunEmptyServer(const std::string& address);

}  // namespace artifact_bloom
