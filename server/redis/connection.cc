#include "server/redis/connection.h"

#include <sys/epoll.h>

namespace artifact_bloom {
namespace {

// Some clients send a whole pipeline before they read a reply, so this much may wait for them.
constexpr size_t kMostUnsentBytes = kMaxMessageBytes;
// While the session cannot go on, the rest stays with the client.
constexpr size_t kMostBytesAhead = 64 << 10;
// What a connection may hold without a reservation.
constexpr size_t kUsualBytes = 4 << 10;
constexpr size_t kMostBytesWithoutToken = 64 << 10;
constexpr size_t kMostDiscardedBytes = 1 << 30;

void Empty(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kUsualBytes / 2) buffer.shrink_to_fit();
}

}  // namespace

RedisConnection::RedisConnection(RedisContext& context, EventLoop& loop, File socket,
                                 const TlsContext& tls)
    : context_(context), loop_(loop), stream_(std::move(socket), tls) {
  ++context_.open_count;
  context_.connections.Add(stream_.socket());
}

RedisConnection::~RedisConnection() {
  context_.connections.Remove(stream_.socket());
  --context_.open_count;
}

void RedisConnection::Start() {
  session_ = std::make_shared<RedisSession>(
      context_.services, context_.gatekeeper, loop_,
      [socket = stream_.socket()] { return HasStoppedSending(socket); },
      [this] { shared_from_this()->Advance(); });
  if (loop_.Watch(stream_.socket(), shared_from_this()).ok()) NotePhase();
}

void RedisConnection::OnEvents(uint32_t events) {
  if ((events & (EPOLLERR | EPOLLHUP)) != 0) return Close();
  if ((events & EPOLLIN) != 0 || stream_.must_write_to_read()) Receive();
  Advance();
}

void RedisConnection::Advance() {
  if (is_closed_) return;
  // Sending may make room for the replies to further commands.
  if (!input_.empty() && !MayServe() && !Send()) return Close();
  if (!input_.empty() && MayServe()) Serve("");
  if (!Send()) return Close();
  if (const Status reserved = ReserveMemory(); !reserved.ok()) {
    // An error can take a command's place only if all before that command have had their replies.
    if (session_->is_waiting() || !session_->output().empty()) return Close();
    session_->End(reserved);
    Empty(input_);
    if (!Send()) return Close();
  }
  if (!session_->is_waiting() && session_->output().empty()) {
    if (context_.is_draining || has_input_ended_) return Close();
    // Closing with input unread would reset the connection, and the client might miss the error.
    if (session_->has_ended() && !std::exchange(has_output_ended_, true)) stream_.EndWriting();
  }
  NotePhase();
  ChooseEvents();
}

void RedisConnection::Close() {
  if (std::exchange(is_closed_, true)) return;
  session_->Abandon();
  loop_.Forget(stream_.socket());
}

void RedisConnection::Receive() {
  const std::optional<size_t> size = stream_.Read(loop_.buffer());
  has_input_ended_ = !size;
  const std::string_view fresh(loop_.buffer().data(), size.value_or(0));
  if (session_->has_ended()) {
    // A client reads the error only once it has sent the whole of the command that was refused.
    discarded_bytes_ += fresh.size();
    has_progressed_ =
        !fresh.empty() && discarded_bytes_ < kMostDiscardedBytes && session_->caller() != nullptr;
    return;
  }
  if (input_.empty() && MayServe()) return Serve(fresh);
  input_ += fresh;
}

// Serves the input, or else `fresh`, which then need not be copied.
void RedisConnection::Serve(std::string_view fresh) {
  const size_t used = session_->Consume(input_.empty() ? fresh : input_);
  has_progressed_ = has_progressed_ || used > 0;
  if (session_->has_ended() || (used > 0 && used == input_.size())) {
    Empty(input_);
  } else if (input_.empty()) {
    input_ = fresh.substr(used);
  } else {
    input_.erase(0, used);
  }
}

// Returns false if the connection has failed.
bool RedisConnection::Send() {
  std::string& output = session_->output();
  while (sent_ < output.size()) {
    const std::optional<size_t> size = stream_.Write(std::string_view(output).substr(sent_));
    if (!size) return false;
    if (*size == 0) break;
    sent_ += *size;
    has_progressed_ = true;
  }
  if (sent_ > output.size() / 2) output.erase(0, std::exchange(sent_, 0));
  if (output.empty()) Empty(output);
  return true;
}

bool RedisConnection::MayServe() const {
  return !session_->is_waiting() && !session_->has_ended() && !context_.is_draining &&
         session_->output().size() - sent_ < kMostUnsentBytes;
}

Status RedisConnection::ReserveMemory() {
  const uint64_t bytes =
      input_.capacity() + session_->output().capacity() + session_->batch_bytes();
  if (bytes <= kUsualBytes || (session_->has_ended() && session_->output().size() < kUsualBytes)) {
    memory_.reset();
  } else if (memory_ != nullptr && bytes <= memory_.get_deleter().bytes) {
    RequestBudget::Shrink(memory_, bytes);
  } else {
    const Caller* caller = session_->caller();
    memory_.reset();
    if (caller == nullptr && bytes > kMostBytesWithoutToken) return Unauthenticated("log in first");
    AB_ASSIGN_OR_RETURN(memory_, context_.services.budget().Reserve(
                                     bytes, caller == nullptr ? context_.share_without_token
                                                              : caller->memory_share()));
  }
  return OkStatus();
}

// A client without a token stays in the first phase, whose time limit then ends its connection.
void RedisConnection::NotePhase() {
  using enum ConnectionTable::Phase;
  const bool has_progressed = std::exchange(has_progressed_, false);
  if (phase_ == kNew && !has_output_ended_) {
    const Caller* caller = session_->caller();
    // Only a command shows that a handshake, and so a client's certificate, has been accepted.
    if (caller == nullptr || (stream_.has_tls() && !has_progressed)) return;
    context_.connections.Attribute(stream_.socket(), caller->number());
  }
  // A transaction that holds memory must arrive whole within the time limit, as one command must.
  const bool has_large_transaction =
      session_->is_in_transaction() && session_->batch_bytes() > kUsualBytes;
  ConnectionTable::Phase phase = kIdle;
  if (has_output_ended_) {
    phase = kClosing;
  } else if (!has_large_transaction && !session_->output().empty()) {
    phase = kReplying;
  } else if (!has_large_transaction && session_->is_waiting()) {
    phase = kServing;
  } else if (has_large_transaction || !input_.empty()) {
    phase = kReceiving;
  }
  const bool is_timed = phase != kIdle && phase != kServing;
  if (std::exchange(phase_, phase) != phase ||
      (is_timed && has_progressed && !has_large_transaction))
    context_.connections.Enter(stream_.socket(), phase);
}

void RedisConnection::ChooseEvents() {
  const bool reads = !has_input_ended_ && (MayServe() || input_.size() < kMostBytesAhead);
  const bool writes = !session_->output().empty() || stream_.must_write_to_read();
  const uint32_t events = (reads ? uint32_t{EPOLLIN} : 0) | (writes ? uint32_t{EPOLLOUT} : 0);
  if (std::exchange(events_, events) != events) loop_.SetEvents(stream_.socket(), events);
}

}  // namespace artifact_bloom
