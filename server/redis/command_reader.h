#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "src/util/status.h"

namespace artifact_bloom {

// A command's name and its arguments.
using Words = std::span<const std::string_view>;

// Cuts what a Redis client sends into commands. A command is an array of bulk strings, or one line
// of plain words, as a person types it.
//
// hiredis's reader is not used, because it allocates whatever lengths a client announces. This one
// copies nothing, and takes memory only for words that have arrived.
class CommandReader {
 public:
  struct Limits {
    size_t bytes = 0;
    size_t words = 0;
  };

  // Looks for a command at the start of `input`, and returns its size. After 0, which means that it
  // is not whole yet, the next input must start with the same bytes. After an error, the rest of
  // the stream has no meaning.
  StatusOr<size_t> Read(std::string_view input, const Limits& limits);

  // Those of the last command, which point into its input. An empty line has none.
  Words words() const { return words_; }
  // Frees what a long command has taken.
  void Shrink();

 private:
  StatusOr<size_t> ReadArray(std::string_view input, const Limits& limits);
  StatusOr<size_t> ReadLine(std::string_view input, const Limits& limits);

  std::vector<std::string_view> words_;
  // How far an unfinished command has been checked, so that one which trickles in is not read
  // again and again, and how many words of an array come after that.
  size_t checked_bytes_ = 0;
  size_t words_left_ = 0;
};

}  // namespace artifact_bloom
