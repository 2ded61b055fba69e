#pragma once

#include "tests/support/samples.h"

// For tests that run the manual's commands.
namespace artifact_bloom {

// The text of a page of docs/, from a heading to the next. Throws if there is no such heading.
inline std::string SectionOf(std::string_view page, const std::string& heading) {
  const std::string text = ReadFile(Cat(SOURCE_DIR "/docs/", page));
  const std::string rest = text.substr(text.find(heading + "\n"));
  return rest.substr(0, rest.find("\n##"));
}

// The content of all blocks of one language, in order.
inline std::string BlocksOf(const std::string& page, const std::string& language) {
  const std::string opening = "```" + language + "\n";
  std::string blocks;
  for (size_t at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    blocks += page.substr(at, page.find("```", at) - at);
  }
  return blocks;
}

}  // namespace artifact_bloom
