#pragma once

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/threads/fork_guard.hpp"

#include <st5800/error.hpp>

#include <openssl/evp.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace st5800::detail {

/// A running digest, by any algorithm that OpenSSL knows.
class Hasher {
 public:
  /// The bytes in a digest by the algorithm of this name, such as `sha256`. 0 if it is unknown.
  static std::size_t size_of(const std::string& name) {
    const EVP_MD* const known = EVP_get_digestbyname(name.c_str());
    return known != nullptr ? static_cast<std::size_t>(EVP_MD_get_size(known)) : 0;
  }

  explicit Hasher(const std::string& name)
      : Hasher{[&] { return EVP_get_digestbyname(name.c_str()); }} {}

  void add(std::string_view data) {
    check(EVP_DigestUpdate(context_.get(), data.data(), data.size()));
  }

  /// Call it once, last.
  std::string finish_hex() {
    std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
    return to_hex(std::span{digest}.first(finish_into(digest.data())));
  }

 protected:
  template <std::invocable Find>
  explicit Hasher(Find algorithm) {
    const ForkGuard openssl_takes_locks;
    check(context_ ? EVP_DigestInit_ex(context_.get(), algorithm(), nullptr) : 0);
  }

  std::size_t finish_into(std::uint8_t* digest) {
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context_.get(), digest, &size));
    return size;
  }

 private:
  static void check(int result) {
    if (result != 1) throw Error{ErrorCode::io, "OpenSSL cannot compute a digest"};
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

/// SHA-1 or SHA-256, as an array.
template <std::size_t Size>
  requires(Size == 20 || Size == 32)
class ShaHasher : public Hasher {
 public:
  using Digest = std::array<std::uint8_t, Size>;

  ShaHasher() : Hasher{algorithm} {}

  Digest finish() {
    Digest digest{};
    finish_into(digest.data());
    return digest;
  }

  static Digest of(std::string_view data) {
    ShaHasher hasher;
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
};

using Sha1Hasher = ShaHasher<20>;
using Sha256Hasher = ShaHasher<32>;

}  // namespace st5800::detail
