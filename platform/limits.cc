#include "platform/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "platform/file.h"

namespace artifact_bloom {

uint64_t MemoryLimitBytes() {
  uint64_t least = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const std::string groups = ReadSmallFile("/proc/self/cgroup").value_or("");
  for (const auto line : absl::StrSplit(groups, '\n')) {
    // ID:CONTROLLERS:PATH, where version 2 names no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const char* file = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
      const std::string path = Cat("/sys/fs/cgroup/", fields[1], group, "/", file);
      if (uint64_t bytes = 0; absl::SimpleAtoi(ReadSmallFile(path).value_or(""), &bytes)) {
        least = std::min(least, bytes);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

uint64_t RaiseFileLimit(uint64_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::clamp<rlim_t>(wanted, limit.rlim_cur, limit.rlim_max), limit.rlim_max};
  return (setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur;
}

}  // namespace artifact_bloom
