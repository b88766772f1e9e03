#pragma once

#include <string>

namespace st5800::bench {

/// Prints a loopback port and answers on it until killed, from replies made in advance, so that it
/// costs the least that a server can. It takes the requests of Sun's C client too.
[[noreturn]] void serve_canned_replies();

/// What asks the canned cell for a page after the first.
inline std::string cookie_of(int page) { return std::to_string(1000 + page); }

}  // namespace st5800::bench
