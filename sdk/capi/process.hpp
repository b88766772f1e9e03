#pragma once

// The settings that all sessions share.

#include <st5800/options.hpp>

#include <chrono>
#include <optional>
#include <string_view>

namespace st5800::detail::capi {

/// The options of a new session, from the environment. A variable that is wrong is named on
/// standard error, since there is no session yet to hold a message, and then refused.
ClientOptions options_from_environment();

/// Nothing until the program sets HCOPT_LOW_SPEED_TIME.
std::optional<std::chrono::seconds> low_speed_time();

/// Goes to the debug function, if the debug flags ask for it.
void log_failure(std::string_view message) noexcept;

}  // namespace st5800::detail::capi
