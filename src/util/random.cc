#include "src/util/random.h"

#include <openssl/rand.h>

#include <bit>
#include <cstdlib>

namespace artifact_bloom {

uint64_t SecretRandom() {
  uint64_t value = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&value), sizeof value) != 1) std::abort();
  return value;
}

RandomId NewRandomId() {
  return std::bit_cast<RandomId>(std::array{SecretRandom(), SecretRandom()});
}

}  // namespace artifact_bloom
