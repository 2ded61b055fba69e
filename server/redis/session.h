#pragma once

#include <memory>

#include "server/redis/batch.h"
#include "server/redis/catalog_commands.h"
#include "server/redis/connection_commands.h"
#include "server/redis/event_loop.h"
#include "src/service/services.h"

namespace artifact_bloom {

// The conversation with one Redis client, without its socket. It lives on its loop's thread.
//
// Commands that arrive together and are alike gather in a batch, which is served by one call. While
// a call is under way, no later command is looked at. That keeps the replies in order, and lets a
// read see the writes before it.
class RedisSession : public std::enable_shared_from_this<RedisSession> {
 public:
  // `has_left` tells whether the client has closed its side. `on_reply` is called when the session
  // has stopped waiting, unless that happens within Consume.
  RedisSession(Services& services, const Gatekeeper& gatekeeper, EventLoop& loop,
               std::function<bool()> has_left, std::function<void()> on_reply);

  // Serves commands from the start of `input` until it has to wait, and returns how many bytes it
  // has used. The next input must start with the rest.
  size_t Consume(std::string_view input);
  // Gives up the call in progress. `on_reply` is not called again.
  void Abandon();
  // Replies with an error, and ends the session.
  void End(const Status& cause);

  std::string& output() { return out_.bytes(); }
  bool is_waiting() const { return is_waiting_; }
  // Whether the connection is to be closed once the output is sent.
  bool has_ended() const { return has_ended_; }
  // Whether it is between MULTI and EXEC.
  bool is_in_transaction() const {
    return transaction_ == Transaction::kOpen || transaction_ == Transaction::kRefused;
  }
  uint64_t batch_bytes() const { return batch_.bytes(); }
  // Null until the client has logged in.
  const Caller* caller() { return connection_commands_.caller(); }

 private:
  enum class Transaction : uint8_t { kNone, kOpen, kRefused, kExecuting };

  bool Serve(const Caller* caller, Words words);
  bool KnowsAlgorithm(const Caller& caller, const SetCommand& command, Words words);
  void LookForCatalog(const Caller& caller, const std::string& catalog, bool may_create);
  bool Gather(const SetCommand& command, Words words);
  void Queue(const SetCommand* command, Words words);
  Status AddToBatch(const SetCommand& command, Words words);
  const StatusOr<RedisKey>& KeyNamed(std::string_view text);
  void ServeAlone(const Caller* caller, Words words);
  bool RefusesArguments(Words words);
  void Exec();

  void CountCommand(const Caller* caller);
  void RunBatch();
  Status BeginRead(const Caller& caller);
  Status BeginWrite(const Caller& caller);
  void FinishBatch(const Status& outcome, std::span<const uint8_t> flags, uint64_t catalog_size);
  template <typename Result, typename Finish>
  std::function<void(const Result&)> ThenOnLoop(Finish finish);

  Services& services_;
  EventLoop& loop_;
  const std::function<bool()> has_left_;
  std::function<void()> on_reply_;
  std::stop_source departure_;

  CommandReader reader_;
  ReplyWriter out_;
  ConnectionCommands connection_commands_;
  Batch batch_;
  // That of the batch's catalog, or why that was not found.
  StatusOr<Algorithm> algorithm_ = kSha256;
  // Whether the command that is read next has waited for that.
  bool has_looked_for_catalog_ = false;
  Transaction transaction_ = Transaction::kNone;
  // Most clients use one key again and again.
  std::string last_key_text_;
  StatusOr<RedisKey> last_key_ = RedisKey::Parse("");
  // The commands since the client last had a valid token, and those of this turn that needed no
  // call.
  size_t commands_without_token_ = 0;
  size_t commands_in_turn_ = 0;
  bool is_consuming_ = false;
  bool is_waiting_ = false;
  bool has_ended_ = false;
};

}  // namespace artifact_bloom
