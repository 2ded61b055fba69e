#include "platform/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>

namespace artifact_bloom {
namespace {

const auto kPageBytes = static_cast<size_t>(getpagesize());

// The part of a mapping that this thread is copying, if any.
thread_local std::span<uint8_t> bytes_being_copied;
struct sigaction previous_bus_action;

uint8_t* StartOfPage(uint8_t* address) {
  return address - (reinterpret_cast<uintptr_t>(address) % kPageBytes);
}

void OnBusError(int number, siginfo_t* info, void* /*context*/) {
  auto* address = static_cast<uint8_t*>(info->si_addr);
  const std::span<uint8_t> range = bytes_being_copied;
  const bool is_ours =
      info->si_code > 0 && address >= range.data() && address < range.data() + range.size();
  if (is_ours && mmap(StartOfPage(address), kPageBytes, PROT_READ,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
    return;
  }
  sigaction(number, &previous_bus_action, nullptr);
  raise(number);
}

class MappedFile final : public FileBytes {
 public:
  MappedFile(std::span<uint8_t> bytes, bool is_own) : bytes_(bytes), is_own_(is_own) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() override { munmap(bytes_.data(), bytes_.size()); }

  uint64_t size() const override { return bytes_.size(); }

  void Copy(uint64_t offset, std::span<uint8_t> target) const override {
    bytes_being_copied = bytes_.subspan(offset, target.size());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memcpy(target.data(), &bytes_[offset], target.size());
    std::atomic_signal_fence(std::memory_order_seq_cst);
    bytes_being_copied = {};
  }

  // Of another user's file, mincore may claim that every page is cached.
  bool IsCached(uint64_t offset, size_t length) const override {
    if (!is_own_ || length > kPageBytes) return false;
    uint8_t* first = StartOfPage(&bytes_[offset]);
    // The range has one page or two.
    std::array<uint8_t, 2> flags = {1, 1};
    return mincore(first, bytes_.data() + offset + length - first, flags.data()) == 0 &&
           (flags[0] & flags[1] & 1) != 0;
  }

  void Prefetch(uint64_t offset, size_t length) const override {
    constexpr size_t kCacheLine = 64;
    for (size_t i = 0; i < length; i += kCacheLine) __builtin_prefetch(&bytes_[offset + i]);
  }

  void ReadAhead(uint64_t offset, size_t length) const override {
    // The kernel may read no more than this for one call.
    constexpr size_t kStep = 128 << 10;
    const uint8_t* end = bytes_.data() + offset + length;
    for (uint8_t* next = StartOfPage(&bytes_[offset]); next < end; next += kStep)
      madvise(next, std::min<size_t>(kStep, end - next), MADV_WILLNEED);
  }

 private:
  const std::span<uint8_t> bytes_;
  const bool is_own_;
};

}  // namespace

StatusOr<std::unique_ptr<FileBytes>> MapFile(const File& file) {
  static std::once_flag has_handler;
  std::call_once(has_handler, [] {
    struct sigaction action{};
    action.sa_sigaction = OnBusError;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &previous_bus_action);
  });
  AB_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  if (size == 0) return DataLoss("the file is empty");
  void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) return SystemError("cannot map it into memory");
  madvise(memory, size, MADV_RANDOM);
  struct stat facts{};
  const bool is_own = fstat(file.descriptor(), &facts) == 0 && facts.st_uid == geteuid();
  return std::make_unique<MappedFile>(std::span(static_cast<uint8_t*>(memory), size), is_own);
}

}  // namespace artifact_bloom
