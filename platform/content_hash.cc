#include "platform/content_hash.h"

#include <blake2.h>
#include <openssl/evp.h>

#include <memory>

namespace artifact_bloom {
namespace {

Status HashPieces(const std::function<StatusOr<std::string_view>()>& next,
                  const std::function<void(std::span<const uint8_t>)>& update) {
  while (true) {
    AB_ASSIGN_OR_RETURN(const std::string_view piece, next());
    if (piece.empty()) return OkStatus();
    update(AsBytes(piece));
  }
}

}  // namespace

Status CheckCanHash(Algorithm algorithm) {
  if (algorithm.id() != Algorithm::Id::kBlake3) return OkStatus();
  return InvalidArgument(
      "this program cannot compute BLAKE3; pipe the output of b3sum into --from -");
}

StatusOr<Digest> HashContent(Algorithm algorithm,
                             const std::function<StatusOr<std::string_view>()>& next) {
  AB_RETURN_IF_ERROR(CheckCanHash(algorithm));
  Digest digest{};
  // OpenSSL 3.0 has BLAKE2b only with 512 bits.
  if (algorithm.id() == Algorithm::Id::kBlake2b) {
    blake2b_state state;
    blake2b_init(&state, algorithm.size());
    AB_RETURN_IF_ERROR(
        HashPieces(next, [&](auto piece) { blake2b_update(&state, piece.data(), piece.size()); }));
    blake2b_final(&state, digest.bytes.data(), algorithm.size());
    return digest;
  }
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  const EVP_MD* function = EVP_get_digestbyname(std::string(algorithm.name()).c_str());
  bool works = EVP_DigestInit_ex(context.get(), function, nullptr) == 1;
  AB_RETURN_IF_ERROR(HashPieces(next, [&](auto piece) {
    works = works && EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  }));
  if (works && EVP_DigestFinal_ex(context.get(), digest.bytes.data(), nullptr) == 1) return digest;
  return FailedPrecondition("this machine's OpenSSL does not compute ", algorithm.title());
}

}  // namespace artifact_bloom
