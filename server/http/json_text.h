#pragma once

#include <cstdint>
#include <string>

namespace artifact_bloom {

// Makes a request's body cheap to parse, or to refuse, and returns the most memory that this takes.
//
// On a syntax error, the JSON library copies everything since the last string into its message,
// several times over, and spells out each line break and tab. So those become spaces, which changes
// neither the meaning of the text nor a position in it.
uint64_t PrepareJsonText(std::string& text);

}  // namespace artifact_bloom
