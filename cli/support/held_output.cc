#include "cli/support/held_output.h"

#include <unistd.h>

#include <iostream>
#include <vector>

namespace artifact_bloom {

Status HeldOutput::Append(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() < (4 << 20)) return OkStatus();
  if (!spill_.is_open()) {
    AB_ASSIGN_OR_RETURN(spill_, File::Temporary());
  }
  AB_RETURN_IF_ERROR(WithContext(spill_.Write(buffer_), "temporary file"));
  buffer_.clear();
  return OkStatus();
}

Status HeldOutput::Print() {
  if (spill_.is_open()) {
    lseek(spill_.descriptor(), 0, SEEK_SET);
    std::vector<char> piece(1 << 20);
    for (size_t size = 1; size > 0 && std::cout;) {
      AB_ASSIGN_OR_RETURN(size, spill_.Read(piece));
      std::cout << std::string_view(piece.data(), size);
    }
  }
  std::cout << buffer_;
  return OkStatus();
}

}  // namespace artifact_bloom
