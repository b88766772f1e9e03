#pragma once

#include <st5800/bulk.hpp>

#include "sdk/support/digest.hpp"
#include "sdk/support/files/file.hpp"

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace st5800::bulk {

using Algorithms = std::set<std::string, std::less<>>;

/// Several running digests of the same data.
class Digests {
 public:
  explicit Digests(const Algorithms& algorithms);
  void add(std::string_view data);
  Sums finish();

 private:
  std::map<std::string, detail::Hasher> hashers_;
};

/// Whether this OpenSSL has the algorithm.
bool can_compute(const std::string& algorithm);

using TakeBytes = std::function<void(std::string_view)>;

/// `take` gets the file's bytes too.
Sums sums_of(const detail::File& file, const Algorithms& algorithms, const Context& context,
             const TakeBytes& take = {});

/// The SHA-256 of `text`, in hex.
std::string fingerprint(std::string_view text);

/// Refuses what is not 40 hex digits.
Sha1 parse_sha1(std::string_view hex);

/// As `md5:HEX sha1:HEX `, for a column, and back.
std::string pack(const Sums& sums);
Sums unpack(std::string_view packed);

/// Whether each of `expected` is in `actual`.
bool agree(const Sums& actual, const Sums& expected);

}  // namespace st5800::bulk
