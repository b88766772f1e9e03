#pragma once

#include <st5800/version.hpp>

#include <chrono>
#include <optional>
#include <stop_token>

namespace st5800 {

/// Ends a call early, whatever it is waiting for, with `cancelled` or `deadline_exceeded`.
struct Context {
  std::stop_token stop{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
};

}  // namespace st5800
