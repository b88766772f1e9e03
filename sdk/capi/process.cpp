#include "sdk/capi/process.hpp"

#include "sdk/capi/boundary.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/core.h>
#include <algorithm>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace st5800::detail::capi {
namespace {

using std::chrono::seconds;

constexpr seconds longest_wait = std::chrono::days{365};

std::atomic<seconds> chosen_low_speed_time{};
std::atomic<hc_debug_function_t> debug_function{hc_printf};
std::atomic<hc_long_t> debug_flags{0};

void write_log(LogLevel level, std::string_view line) {
  const hc_long_t flags = debug_flags;
  if (flags == 0 || (flags == 1 && level == LogLevel::debug)) return;
  debug_function.load()("%s", std::string{line}.c_str());
}

const char* variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

template <typename Number>
std::optional<Number> number_variable(const char* name, int lowest, int highest) {
  const char* const text = variable(name);
  if (text == nullptr) return std::nullopt;
  const auto number = parse_number<Number>(text);
  if (number && *number >= lowest && *number <= highest) return number;
  std::fprintf(stderr, "libhoneycomb: %s must be a %snumber from %d to %d, or unset\n", name,
               std::integral<Number> ? "whole " : "", lowest, highest);
  throw Refusal{HCERR_ILLEGAL_ARGUMENT};
}

hcerr_t set_low_speed_time(seconds time) {
  if (time < seconds{}) return HCERR_ILLEGAL_ARGUMENT;
  chosen_low_speed_time = time == seconds{} ? longest_wait : std::min(time, longest_wait);
  return HCERR_OK;
}

}  // namespace

ClientOptions options_from_environment() {
  ClientOptions options{.nodes = number_variable<int>("ST5800_NODES", 1, 1024),
                        .log = write_log,
                        .log_level = LogLevel::debug};
  if (const auto time = number_variable<double>("ST5800_RETRY_FOR", 0, longest_wait.count())) {
    options.retry_for =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>{*time});
  }
  if (const char* const directory = variable("ST5800_SPOOL_DIR")) {
    options.spool_directory = directory;
  }
  if (const char* const proxy = variable("ST5800_PROXY")) options.proxy = proxy;
  return options;
}

std::optional<seconds> low_speed_time() {
  const seconds time = chosen_low_speed_time;
  return time == seconds{} ? std::nullopt : std::optional{time};
}

void log_failure(std::string_view message) noexcept {
  guarded([&] { write_log(LogLevel::warning, message); });
}

}  // namespace st5800::detail::capi

using namespace st5800::detail::capi;

void hc_printf(const char* format, ...) {
  if (format == nullptr) return;
  std::va_list arguments;
  va_start(arguments, format);
  ::flockfile(stdout);
  std::vprintf(format, arguments);
  std::putchar('\n');
  ::funlockfile(stdout);
  va_end(arguments);
}

hcerr_t hc_set_debug_function(hc_debug_function_t fn) {
  debug_function = fn != nullptr ? fn : hc_printf;
  return HCERR_OK;
}

hcerr_t hc_set_debug_flags(hc_long_t flags) {
  debug_flags = flags;
  return HCERR_OK;
}

// C++ would promote the enum before the dots to an int. It has that size already, so nothing moves.
static_assert(sizeof(hc_option) == sizeof(int));
#pragma GCC diagnostic ignored "-Wvarargs"

hcerr_t hc_set_global_parameter(hc_option option, ...) {
  std::va_list arguments;
  va_start(arguments, option);
  hcerr_t result = HCERR_ILLEGAL_ARGUMENT;
  const int which = number_of(option);
  if (which == HCOPT_DEBUG_FLAGS) {
    // Programs pass an int as often as an hc_long_t, which leaves the high bits undefined.
    result = hc_set_debug_flags(va_arg(arguments, hc_long_t) & 0xffff'ffff);
  } else if (which == HCOPT_DEBUG_FUNCTION) {
    result = hc_set_debug_function(va_arg(arguments, hc_debug_function_t));
  } else if (which == HCOPT_LOW_SPEED_TIME) {
    result = set_low_speed_time(seconds{va_arg(arguments, long)});
  }
  va_end(arguments);
  return result;
}

hcerr_t hcoa_get_platform_name(char* name, int len) {
  return guarded([&] {
    utsname host{};
    require(::uname(&host) == 0, HCERR_PLATFORM_GENERAL_ERROR);
    const std::string text =
        fmt::format("{} Release {} Version {}", host.sysname, host.release, host.version);
    require(std::ssize(text) < len, HCERR_BUFFER_OVERFLOW);
    std::copy_n(text.c_str(), text.size() + 1, &at(name));
  });
}
