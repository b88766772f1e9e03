#include "sdk/bulk/files/digests.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>

namespace st5800::bulk {

Digests::Digests(const Algorithms& algorithms) {
  for (const std::string& name : algorithms) hashers_.try_emplace(name, name);
}

void Digests::add(std::string_view data) {
  for (auto& [name, hasher] : hashers_) hasher.add(data);
}

Sums Digests::finish() {
  Sums sums;
  for (auto& [name, hasher] : hashers_) sums[name] = hasher.finish_hex();
  return sums;
}

bool can_compute(const std::string& algorithm) {
  if (algorithm.empty() || detail::Hasher::size_of(algorithm) == 0) return false;
  try {
    const detail::Hasher hasher{algorithm};
    return true;
  } catch (const Error&) {
    return false;  // OpenSSL knows some by name only, such as MD4.
  }
}

Sums sums_of(const detail::File& file, const Algorithms& algorithms, const Context& context,
             const TakeBytes& take) {
  Digests digests{algorithms};
  const auto buffer = std::make_unique_for_overwrite<std::array<char, 64 << 10>>();
  std::uint64_t offset = 0;
  while (const std::size_t size = file.read_at(offset, *buffer)) {
    offset += size;
    throw_if_ended(context);
    digests.add({buffer->data(), size});
    if (take) take({buffer->data(), size});
  }
  return digests.finish();
}

std::string fingerprint(std::string_view text) {
  return detail::to_hex(detail::Sha256Hasher::of(text));
}

Sha1 parse_sha1(std::string_view hex) {
  Sha1 digest{};
  const auto bytes = detail::from_hex(hex);
  if (!bytes || bytes->size() != digest.size()) refuse("sha1 does not have 40 hex digits");
  std::ranges::copy(*bytes, digest.begin());
  return digest;
}

std::string pack(const Sums& sums) {
  std::string packed;
  for (const auto& [name, hex] : sums) packed += fmt::format("{}:{} ", name, hex);
  return packed;
}

Sums unpack(std::string_view packed) {
  Sums sums;
  while (!packed.empty()) {
    const std::string_view name = detail::take_until(packed, ':');
    sums.emplace(name, detail::take_until(packed, ' '));
  }
  return sums;
}

bool agree(const Sums& actual, const Sums& expected) {
  return std::ranges::includes(actual, expected);
}

}  // namespace st5800::bulk
