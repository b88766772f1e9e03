#pragma once

#include "sdk/support/fork_guard.hpp"

#include <openssl/evp.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>

namespace st5800::support {

/// A running digest of `Size` bytes: SHA-1 or SHA-256.
template <std::size_t Size>
  requires(Size == 20 || Size == 32)
class Hasher {
 public:
  using Digest = std::array<std::uint8_t, Size>;

  Hasher() { reset(); }

  void reset() {
    const ForkGuard openssl_takes_locks;
    check(context_ ? EVP_DigestInit_ex(context_.get(), algorithm(), nullptr) : 0);
  }

  void add(std::string_view data) {
    check(EVP_DigestUpdate(context_.get(), data.data(), data.size()));
  }

  /// Call reset() before adding more.
  Digest finish() {
    Digest digest{};
    check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
    return digest;
  }

  static Digest of(std::string_view data) {
    Hasher hasher;
    hasher.add(data);
    return hasher.finish();
  }

 private:
  // Fetched once: EVP_sha1() and its like look the algorithm up under a lock on every use.
  static const EVP_MD* algorithm() {
    static const EVP_MD* const fetched =
        EVP_MD_fetch(nullptr, Size == 20 ? "SHA1" : "SHA256", nullptr);
    return fetched;
  }

  static void check(int result) {
    if (result != 1) throw std::runtime_error{"OpenSSL cannot compute a digest"};
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

using Sha1Hasher = Hasher<20>;
using Sha256Hasher = Hasher<32>;

}  // namespace st5800::support
