#pragma once

#include <optional>

#include "server/redis/command_reader.h"
#include "server/redis/reply_writer.h"
#include "src/access/caller.h"

namespace artifact_bloom {

// Answers the commands that Redis clients send to set a connection up and to keep it alive, none of
// which touches a catalog. It knows who has logged in. Only its connection's thread uses it.
class ConnectionCommands {
 public:
  explicit ConnectionCommands(const Gatekeeper& gatekeeper) : gatekeeper_(gatekeeper) {}

  // Who is calling, by the tokens in force now. Null until a valid token has been given.
  const Caller* caller();

  // AUTH and HELLO, which need no login. Returns false for any other command.
  bool ServeLogin(Words words, ReplyWriter& out);
  // Returns false for a command that it does not know.
  bool Serve(Words words, ReplyWriter& out);

 private:
  bool LogIn(std::string_view user, std::string_view token, ReplyWriter& out);
  void Hello(Words words, ReplyWriter& out);
  void Client(Words words, ReplyWriter& out);

  const Gatekeeper& gatekeeper_;
  std::string authorization_;
  std::optional<Caller> caller_;
  // The generation of the tokens by which the caller was identified. When they change, the caller
  // is identified again.
  std::optional<uint64_t> generation_;
  std::string client_name_;
};

// For a command that needs a login, from a client without one.
void RefuseUnauthenticated(ReplyWriter& out);

}  // namespace artifact_bloom
