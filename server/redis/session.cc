#include "server/redis/session.h"

namespace artifact_bloom {
namespace {

// A client without a token gets only as much as a login needs.
constexpr CommandReader::Limits kLimitsWithoutToken{16 << 10, 10};
constexpr CommandReader::Limits kLimits{kMaxMessageBytes, kMaxBatchSize + 2};

// A pipeline is cut into calls of about this size, so that other clients get their turn.
constexpr size_t kItemsPerCall = 10'000;

// It names no argument, since one may be a secret.
Status UnknownCommand(std::string_view name) {
  return InvalidArgument(
      "unknown command ", Quoted(name),
      "; this is artifact-bloom, which has SISMEMBER, SMISMEMBER, SADD, SREM, "
      "SCARD, SSCAN, EXISTS, and BF.EXISTS, MEXISTS, ADD, MADD, INSERT, CARD, INFO and RESERVE");
}

}  // namespace

RedisSession::RedisSession(Services& services, const Gatekeeper& gatekeeper, EventLoop& loop,
                           std::function<bool()> has_left, std::function<void()> on_reply)
    : services_(services),
      loop_(loop),
      has_left_(std::move(has_left)),
      on_reply_(std::move(on_reply)),
      connection_commands_(gatekeeper) {}

size_t RedisSession::Consume(std::string_view input) {
  is_consuming_ = true;
  commands_in_turn_ = 0;
  size_t used = 0;
  while (!is_waiting_ && !has_ended_) {
    const Caller* now = caller();
    const StatusOr<size_t> size =
        reader_.Read(input.substr(used), now == nullptr ? kLimitsWithoutToken : kLimits);
    if (size.value_or(0) > 0 && (reader_.words().empty() || Serve(now, reader_.words()))) {
      used += *size;
      CountCommand(now);
    } else if (!batch_.empty() && transaction_ == Transaction::kNone) {
      // What comes next is read again once these have their replies.
      if (!size.ok()) reader_ = {};
      RunBatch();
      if (size.ok() && *size == 0) break;
    } else if (size.ok()) {
      break;
    } else if (now == nullptr) {
      End(Unauthenticated("Authentication required, and until then: ", size.status()));
    } else {
      End(WithContext(size.status(), "Protocol error"));
    }
  }
  reader_.Shrink();
  is_consuming_ = false;
  return used;
}

void RedisSession::Abandon() {
  on_reply_ = nullptr;
  departure_.request_stop();
}

void RedisSession::End(const Status& cause) {
  out_.Error(cause);
  has_ended_ = true;
}

// Returns false if the command must be read again, once the batch is served or its catalog is
// found.
bool RedisSession::Serve(const Caller* caller, Words words) {
  const SetCommand* command = SetCommand::Named(words[0]);
  if (caller != nullptr && command != nullptr && batch_.empty() &&
      !KnowsAlgorithm(*caller, *command, words))
    return false;
  if (caller != nullptr && transaction_ != Transaction::kNone) {
    Queue(command, words);
  } else if (caller != nullptr && command != nullptr) {
    return Gather(*command, words);
  } else if (!batch_.empty() && transaction_ == Transaction::kNone) {
    return false;
  } else {
    ServeAlone(caller, words);
  }
  return true;
}

// How an item is read depends on its catalog: 32 bytes are a raw SHA-256, or an MD5 in hex. Returns
// false if the session must wait to learn that.
bool RedisSession::KnowsAlgorithm(const Caller& caller, const SetCommand& command, Words words) {
  if (std::exchange(has_looked_for_catalog_, false) || !command.Takes(words)) return true;
  const StatusOr<RedisKey>& key = KeyNamed(words[1]);
  if (!key.ok()) return true;
  if (const Status allowed = caller.Permit(key->catalog, Role::kRead); !allowed.ok()) {
    algorithm_ = allowed;
  } else if (const auto catalog = services_.registry().Find(key->catalog)) {
    algorithm_ = catalog->algorithm();
  } else {
    const bool is_insert =
        command.items == SetCommand::Items::kAfterOptions && !is_in_transaction();
    LookForCatalog(caller, key->catalog,
                   is_insert && BloomInsert::Parse(words).value_or(BloomInsert()).may_create);
    return false;
  }
  return true;
}

void RedisSession::LookForCatalog(const Caller& caller, const std::string& catalog,
                                  bool may_create) {
  const auto done =
      ThenOnLoop<StatusOr<Algorithm>>([](RedisSession& session, const StatusOr<Algorithm>& found) {
        session.algorithm_ = found;
        session.has_looked_for_catalog_ = true;
      });
  const auto look = [=, &services = services_,
                     limits = CallLimits{.stop = departure_.get_token()}] {
    if (may_create && caller.Permit(catalog, Role::kAdmin).ok()) {
      return services.catalogs().Create(
          caller, {.catalog = catalog, .limits = limits}, [done](const auto& made) {
            made.ok() ? done(made->report.serving.head.algorithm) : done(made.status());
          });
    }
    services.registry().Refresh(catalog, [done](const auto& found) {
      found.ok() ? done((*found)->algorithm()) : done(found.status());
    });
  };
  // Later, since the wait must not end before Consume has left the command unread.
  loop_.Post(look);
}

bool RedisSession::Gather(const SetCommand& command, Words words) {
  if (!batch_.empty()) {
    const bool has_room =
        batch_.item_count() + batch_.command_count() + words.size() <= kItemsPerCall;
    if (!has_room || !command.Takes(words)) return false;
    const StatusOr<RedisKey>& key = KeyNamed(words[1]);
    return key.ok() && batch_.IsLike(command, *key) && AddToBatch(command, words).ok();
  }
  if (const Status added = AddToBatch(command, words); !added.ok()) out_.Error(added);
  return true;
}

// For a command after MULTI.
void RedisSession::Queue(const SetCommand* command, Words words) {
  if (command == nullptr && RefusesArguments(words)) return;
  if (IsIgnoringCase(words[0], "exec")) return Exec();
  if (IsIgnoringCase(words[0], "multi")) return out_.Error("ERR", "MULTI calls can not be nested");
  if (IsIgnoringCase(words[0], "discard") || IsIgnoringCase(words[0], "quit")) {
    transaction_ = Transaction::kNone;
    has_ended_ = IsIgnoringCase(words[0], "quit");
    batch_.Clear();
    return out_.Simple("OK");
  }
  const Status queued = command != nullptr ? AddToBatch(*command, words)
                                           : InvalidArgument("unknown command ", Quoted(words[0]),
                                                             " between MULTI and EXEC");
  if (queued.ok()) return out_.Simple("QUEUED");
  transaction_ = Transaction::kRefused;
  out_.Error(queued);
}

Status RedisSession::AddToBatch(const SetCommand& command, Words words) {
  if (!command.Takes(words)) return WrongArgumentCount(command.name);
  const StatusOr<RedisKey>& key = KeyNamed(words[1]);
  AB_RETURN_IF_ERROR(key.status());
  if (!batch_.CanServe(command, *key)) {
    return InvalidArgument(
        "a transaction is atomic here only if it has reads alone, or writes "
        "alone, of one catalog; turn the pipeline's transaction off");
  }
  Words items = words.subspan(2);
  if (command.items == SetCommand::Items::kAfterOptions) {
    AB_ASSIGN_OR_RETURN(const BloomInsert insert, BloomInsert::Parse(words));
    items = insert.items;
  }
  // If the catalog was not found, the batch's call says so, once for all of its commands.
  const Status added = batch_.Add(command, *key, algorithm_.value_or(kSha256), items);
  return added.ok() || algorithm_.ok() || key->has_text_keys ? added : algorithm_.status();
}

const StatusOr<RedisKey>& RedisSession::KeyNamed(std::string_view text) {
  constexpr size_t kMostRemembered = 256;
  if (text != last_key_text_) {
    last_key_ = RedisKey::Parse(text);
    last_key_text_ = text.substr(0, kMostRemembered);
  }
  return last_key_;
}

void RedisSession::ServeAlone(const Caller* caller, Words words) {
  const std::string_view name = words[0];
  if (IsIgnoringCase(name, "quit")) {
    has_ended_ = true;
    out_.Simple("OK");
  } else if (transaction_ != Transaction::kNone) {
    End(Unauthenticated("the token was revoked; nothing was changed"));
  } else if (connection_commands_.ServeLogin(words, out_) || RefusesArguments(words)) {
    return;
  } else if (caller == nullptr) {
    RefuseUnauthenticated(out_);
  } else if (IsIgnoringCase(name, "multi")) {
    transaction_ = Transaction::kOpen;
    out_.Simple("OK");
  } else if (IsIgnoringCase(name, "exec") || IsIgnoringCase(name, "discard")) {
    out_.Error("ERR",
               IsIgnoringCase(name, "exec") ? "EXEC without MULTI" : "DISCARD without MULTI");
  } else if (IsCatalogCommand(name)) {
    const auto write = [](RedisSession& session, const RedisReply& reply) { reply(session.out_); };
    ServeCatalogCommand(
        {services_, *caller, {.stop = departure_.get_token()}, ThenOnLoop<RedisReply>(write)},
        words);
  } else if (!connection_commands_.Serve(words, out_)) {
    out_.Error(UnknownCommand(name));
  }
}

// MULTI, EXEC and DISCARD take no arguments. Returns whether this is one of them with some.
bool RedisSession::RefusesArguments(Words words) {
  if (words.size() == 1) return false;
  if (IsIgnoringCase(words[0], "exec")) {
    transaction_ = Transaction::kNone;
    batch_.Clear();
    out_.Error("EXECABORT", Cat("Transaction discarded because of: ", WrongArgumentCount("exec")));
    return true;
  }
  if (!IsIgnoringCase(words[0], "multi") && !IsIgnoringCase(words[0], "discard")) return false;
  if (transaction_ == Transaction::kOpen) transaction_ = Transaction::kRefused;
  out_.Error(WrongArgumentCount(ToLower(words[0])));
  return true;
}

void RedisSession::Exec() {
  const bool is_refused = std::exchange(transaction_, Transaction::kNone) == Transaction::kRefused;
  if (is_refused) {
    batch_.Clear();
    out_.Error("EXECABORT", "Transaction discarded because of previous errors.");
  } else if (batch_.empty()) {
    out_.BeginArray(0);
  } else {
    transaction_ = Transaction::kExecuting;
    RunBatch();
  }
}

// Makes the session wait, and returns the callback for a service. That may come on any thread, and
// even before the service returns.
template <typename Result, typename Finish>
std::function<void(const Result&)> RedisSession::ThenOnLoop(Finish finish) {
  is_waiting_ = true;
  loop_.BeginCall();
  return [self = shared_from_this(), finish](const Result& result) {
    const auto deliver = [finish](RedisSession& session, const Result& outcome) {
      finish(session, outcome);
      session.is_waiting_ = false;
      // A copy, since the connection may abandon the session in it.
      if (!session.is_consuming_ && session.on_reply_) std::function(session.on_reply_)();
      session.loop_.EndCall();
    };
    if (self->loop_.is_current()) return deliver(*self, result);
    self->loop_.Post([self, deliver, result] { deliver(*self, result); });
  };
}

// Keeps a client from holding its thread with commands that need no call, such as unknown ones.
void RedisSession::CountCommand(const Caller* caller) {
  constexpr size_t kMostWithoutToken = 64;
  constexpr size_t kMostInTurn = 256;
  commands_without_token_ = caller == nullptr ? commands_without_token_ + 1 : 0;
  if (has_ended_ || is_waiting_) return;
  if (commands_without_token_ > kMostWithoutToken)
    return End(Unauthenticated("Authentication required, and too many commands came before it"));
  // A command that has joined the batch is counted by the limit on a call's items.
  const bool is_gathered = !batch_.empty() && !is_in_transaction() && !reader_.words().empty();
  if (is_gathered || ++commands_in_turn_ < kMostInTurn) return;
  if (!batch_.empty() && !is_in_transaction()) return RunBatch();
  loop_.Post([resume = ThenOnLoop<bool>([](RedisSession&, bool) {})] { resume(true); });
}

void RedisSession::RunBatch() {
  const Caller* now = caller();
  Status begun = now == nullptr ? Unauthenticated("the token was revoked") : OkStatus();
  if (begun.ok()) begun = batch_.is_write() ? BeginWrite(*now) : BeginRead(*now);
  if (!begun.ok()) FinishBatch(begun, {}, 0);
}

Status RedisSession::BeginRead(const Caller& caller) {
  AB_ASSIGN_OR_RETURN(ExistsQuery query, batch_.TakeQuery());
  query.limits.stop = departure_.get_token();
  query.serving_thread = &loop_;
  const auto reply = [](RedisSession& session, const StatusOr<Answers>& answers) {
    if (!answers.ok()) return session.FinishBatch(answers.status(), {}, 0);
    session.FinishBatch(OkStatus(), answers->exists, answers->live_count.value_or(0));
  };
  services_.existence().ExistsAsync(caller, std::move(query), ThenOnLoop<StatusOr<Answers>>(reply));
  return OkStatus();
}

Status RedisSession::BeginWrite(const Caller& caller) {
  using Result = StatusOr<std::vector<uint8_t>>;
  AB_ASSIGN_OR_RETURN(SetChanges changes, batch_.TakeChanges());
  changes.limits = {.stop = departure_.get_token(), .has_left = has_left_};
  const auto reply = [](RedisSession& session, const Result& changed) {
    if (!changed.ok()) return session.FinishBatch(changed.status(), {}, 0);
    session.FinishBatch(OkStatus(), *changed, 0);
  };
  services_.sets().Change(caller, std::move(changes), ThenOnLoop<Result>(reply));
  return OkStatus();
}

// A transaction has one reply, and a pipeline one for each command.
void RedisSession::FinishBatch(const Status& outcome, std::span<const uint8_t> flags,
                               uint64_t catalog_size) {
  const bool is_transaction =
      std::exchange(transaction_, Transaction::kNone) == Transaction::kExecuting;
  if (outcome.ok()) {
    if (is_transaction) out_.BeginArray(batch_.command_count());
    batch_.WriteReplies(flags, catalog_size, out_);
  } else {
    for (size_t i = 0; i < (is_transaction ? 1 : batch_.command_count()); ++i) out_.Error(outcome);
  }
  batch_.Clear();
}

}  // namespace artifact_bloom
