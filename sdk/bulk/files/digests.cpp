#include "sdk/bulk/files/digests.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/digest.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

void check(int result, const std::string& algorithm) {
  if (result != 1) throw make_error(ErrorCode::io, "OpenSSL cannot compute {}", algorithm);
}

}  // namespace

Digests::Digests(const Algorithms& algorithms) {
  for (const std::string& name : algorithms) {
    const auto& context = contexts_[name] = {EVP_MD_CTX_new(), EVP_MD_CTX_free};
    check(
        context ? EVP_DigestInit_ex(context.get(), EVP_get_digestbyname(name.c_str()), nullptr) : 0,
        name);
  }
}

void Digests::add(std::string_view data) {
  for (const auto& [name, context] : contexts_) {
    check(EVP_DigestUpdate(context.get(), data.data(), data.size()), name);
  }
}

Sums Digests::finish() {
  Sums sums;
  for (const auto& [name, context] : contexts_) {
    std::array<std::uint8_t, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context.get(), digest.data(), &size), name);
    sums[name] = detail::to_hex(std::span{digest}.first(size));
  }
  return sums;
}

std::size_t hex_length(const std::string& algorithm) {
  const EVP_MD* const known = EVP_get_digestbyname(algorithm.c_str());
  return known != nullptr ? 2 * static_cast<std::size_t>(EVP_MD_get_size(known)) : 0;
}

Sums sums_of(const detail::File& file, const Algorithms& algorithms, const Context& context) {
  Digests digests{algorithms};
  const auto buffer = std::make_unique_for_overwrite<std::array<char, 64 << 10>>();
  std::uint64_t offset = 0;
  while (const std::size_t size = file.read_at(offset, *buffer)) {
    offset += size;
    throw_if_ended(context);
    digests.add({buffer->data(), size});
  }
  return digests.finish();
}

std::string fingerprint(std::string_view text) {
  return detail::to_hex(detail::Sha256Hasher::of(text));
}

std::string pack(const Sums& sums) {
  std::string packed;
  for (const auto& [name, hex] : sums) packed += fmt::format("{}:{} ", name, hex);
  return packed;
}

Sums unpack(std::string_view packed) {
  Sums sums;
  while (!packed.empty()) {
    const std::size_t colon = packed.find(':');
    const std::size_t end = packed.find(' ');
    sums.emplace(packed.substr(0, colon), packed.substr(colon + 1, end - colon - 1));
    packed.remove_prefix(end + 1);
  }
  return sums;
}

bool agree(const Sums& actual, const Sums& expected) {
  return std::ranges::includes(actual, expected);
}

}  // namespace st5800::bulk
