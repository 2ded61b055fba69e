#include "server/redis/connection_commands.h"

#include "server/redis/set_commands.h"
#include "server/version.h"

namespace artifact_bloom {
namespace {

// Some clients choose their commands by the server's version. This one has all that we serve.
constexpr std::string_view kRedisVersion = "7.0.0";
constexpr size_t kLongestClientName = 256;

void RefuseSubcommand(Words words, ReplyWriter& out) {
  if (words.size() < 2) return out.Error(WrongArgumentCount(ToLower(words[0])));
  out.Error("ERR", Cat("unknown subcommand ", Quoted(words[1]), " of ", Quoted(words[0]),
                       ", or a wrong number of arguments for it"));
}

void Ping(Words words, ReplyWriter& out) {
  if (words.size() == 2) return out.Text(words[1]);
  if (words.size() == 1 && IsIgnoringCase(words[0], "ping")) return out.Simple("PONG");
  out.Error(WrongArgumentCount(ToLower(words[0])));
}

void Select(Words words, ReplyWriter& out) {
  if (words.size() != 2) return out.Error(WrongArgumentCount("select"));
  if (words[1] == "0") return out.Simple("OK");
  out.Error("ERR", "there is only database 0, in which the key names the catalog");
}

// redis-benchmark asks for these two, and prints them. Durability is PostgreSQL's work here.
void Config(Words words, ReplyWriter& out) {
  if (words.size() != 3 || !IsIgnoringCase(words[1], "get")) return RefuseSubcommand(words, out);
  const bool is_known = words[2] == "save" || words[2] == "appendonly";
  out.BeginMap(is_known ? 1 : 0);
  if (!is_known) return;
  out.Text(words[2]);
  out.Text(words[2] == "save" ? "" : "no");
}

// redis-cli asks for descriptions of the commands, for its hints, and does without them.
void Command(Words words, ReplyWriter& out) {
  if (words.size() == 1) return out.BeginArray(0);
  IsIgnoringCase(words[1], "docs") ? out.BeginMap(0) : RefuseSubcommand(words, out);
}

void Info(Words /*words*/, ReplyWriter& out) {
  out.Text(Cat("# Server\r\nredis_version:", kRedisVersion, "\r\nredis_mode:standalone\r\n",
               "artifact_bloom_version:", kProgramVersion, "\r\n\r\n# Persistence\r\nloading:0\r\n",
               "\r\n# Replication\r\nrole:master\r\n"));
}

}  // namespace

void RefuseUnauthenticated(ReplyWriter& out) {
  out.Error("NOAUTH", "Authentication required. Give a token as the password.");
}

const Caller* ConnectionCommands::caller() {
  if (const uint64_t now = gatekeeper_.generation(); std::exchange(generation_, now) != now) {
    const StatusOr<Caller> identified = gatekeeper_.Identify(authorization_);
    caller_ = identified.ok() ? std::optional(*identified) : std::nullopt;
  }
  return caller_ ? &*caller_ : nullptr;
}

bool ConnectionCommands::ServeLogin(Words words, ReplyWriter& out) {
  if (IsIgnoringCase(words[0], "hello")) {
    Hello(words, out);
  } else if (!IsIgnoringCase(words[0], "auth")) {
    return false;
  } else if (words.size() != 2 && words.size() != 3) {
    out.Error(WrongArgumentCount("auth"));
  } else if (words.size() == 2 && !gatekeeper_.has_tokens()) {
    out.Error("ERR",
              "AUTH <password> called without any password configured for the default user. Are "
              "you sure your configuration is correct?");
  } else if (LogIn(words[1], words.back(), out)) {
    out.Simple("OK");
  }
  return true;
}

bool ConnectionCommands::Serve(Words words, ReplyWriter& out) {
  for (const auto& [name, serve] : {std::pair("ping", &Ping),
                                    {"echo", Ping},
                                    {"select", Select},
                                    {"config", Config},
                                    {"command", Command},
                                    {"info", Info}}) {
    if (!IsIgnoringCase(words[0], name)) continue;
    serve(words, out);
    return true;
  }
  if (!IsIgnoringCase(words[0], "client")) return false;
  Client(words, out);
  return true;
}

// With tokens, the user's name means nothing. Without, there is only the user "default", who needs
// no password. A wrong token leaves an earlier login in force. Both are as in Redis.
bool ConnectionCommands::LogIn(std::string_view user, std::string_view token, ReplyWriter& out) {
  if (!gatekeeper_.has_tokens() && user != "default") {
    out.Error("WRONGPASS", "invalid username-password pair or user is disabled.");
    return false;
  }
  std::string authorization = Cat("Bearer ", token);
  if (!gatekeeper_.Identify(authorization).ok()) {
    out.Error("WRONGPASS", "the token is not known");
    return false;
  }
  if (gatekeeper_.has_tokens()) authorization_ = std::move(authorization);
  generation_.reset();
  return true;
}

// HELLO [VERSION [AUTH USER TOKEN] [SETNAME NAME]]
void ConnectionCommands::Hello(Words words, ReplyWriter& out) {
  if (words.size() > 1 && words[1] != "2" && words[1] != "3")
    return out.Error("NOPROTO", "unsupported protocol version");
  for (Words options = words.subspan(std::min<size_t>(words.size(), 2)); !options.empty();) {
    if (IsIgnoringCase(options[0], "auth") && options.size() >= 3) {
      if (!LogIn(options[1], options[2], out)) return;
      options = options.subspan(3);
    } else if (IsIgnoringCase(options[0], "setname") && options.size() >= 2) {
      client_name_ = options[1].substr(0, kLongestClientName);
      options = options.subspan(2);
    } else {
      // The word is not repeated, since it may be a token in the wrong place.
      return out.Error("ERR", "Syntax error in HELLO, whose options are AUTH and SETNAME");
    }
  }
  if (caller() == nullptr) return RefuseUnauthenticated(out);
  if (words.size() > 1) out.set_version(words[1] == "2" ? 2 : 3);
  out.BeginMap(7);
  for (const std::string_view text :
       std::to_array<std::string_view>({"server", "redis", "version", kRedisVersion, "proto"}))
    out.Text(text);
  out.Number(out.version());
  out.Text("id");
  out.Number(0);
  for (const char* text : {"mode", "standalone", "role", "master", "modules"}) out.Text(text);
  out.BeginArray(0);
}

void ConnectionCommands::Client(Words words, ReplyWriter& out) {
  const auto is = [&](std::string_view subcommand, size_t arguments) {
    return words.size() == 2 + arguments && IsIgnoringCase(words[1], subcommand);
  };
  if (is("setname", 1)) client_name_ = words[2].substr(0, kLongestClientName);
  if (is("setname", 1) || is("setinfo", 2)) return out.Simple("OK");
  if (is("getname", 0)) return client_name_.empty() ? out.Null() : out.Text(client_name_);
  RefuseSubcommand(words, out);
}

}  // namespace artifact_bloom
