#pragma once

#include <st5800/context.hpp>

#include "sdk/support/file.hpp"

#include <openssl/types.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// Digests in lower-case hex, by the names that BagIt gives algorithms, such as `sha256`.
using Sums = std::map<std::string, std::string, std::less<>>;
using Algorithms = std::set<std::string, std::less<>>;

/// Several running digests of the same data.
class Digests {
 public:
  explicit Digests(const Algorithms& algorithms);
  void add(std::string_view data);
  Sums finish();

 private:
  std::map<std::string, std::shared_ptr<EVP_MD_CTX>> contexts_;
};

/// The hex digits that an algorithm gives. 0 if it is unknown.
std::size_t hex_length(const std::string& algorithm);

Sums sums_of(const detail::File& file, const Algorithms& algorithms, const Context& context);

/// The SHA-256 of `text`, in hex.
std::string fingerprint(std::string_view text);

/// As `md5:HEX sha1:HEX `, for a column, and back.
std::string pack(const Sums& sums);
Sums unpack(std::string_view packed);

/// Whether each of `expected` is in `actual`.
bool agree(const Sums& actual, const Sums& expected);

}  // namespace st5800::bulk
