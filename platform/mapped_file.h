#pragma once

#include <memory>

#include "platform/file.h"
#include "src/exact/digest_file.h"

namespace artifact_bloom {

// Maps a whole file into memory for reads at random places. A read from the page cache then costs
// no system call, and any other costs one page from the disk. `file` may be closed afterwards.
//
// The kernel raises SIGBUS when a mapped page cannot be read, as after the file was cut. The first
// call installs a handler that turns such a page into zeros, and passes on every other SIGBUS.
StatusOr<std::unique_ptr<FileBytes>> MapFile(const File& file);

}  // namespace artifact_bloom
