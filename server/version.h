#pragma once

namespace artifact_bloom {

// CMakeLists.txt reads the project's version from here.
inline constexpr const char* kProgramVersion = "0.4.0";

}  // namespace artifact_bloom
