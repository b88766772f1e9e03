#pragma once

#include <string>
#include <string_view>

namespace st5800::detail::transport {

/// Where a cell listens.
struct Address {
  bool tls = false;
  std::string authority;  ///< `HOST:PORT`, in lower case.

  /// `text` is `HOST`, `HOST:PORT` or a URL with nothing after those. `tls` applies where it has no
  /// scheme. Throws invalid_argument.
  static Address parse(std::string_view text, bool tls = false);

  std::string url() const { return (tls ? "https://" : "http://") + authority; }

  friend bool operator==(const Address&, const Address&) = default;
};

}  // namespace st5800::detail::transport
