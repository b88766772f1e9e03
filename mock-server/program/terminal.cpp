#include "mock-server/program/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>

namespace st5800::mock {
namespace {

using Steady = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view clear_line = "\r\33[K";
constexpr std::size_t most_warnings = 100;

struct Terminal {
  void write(const std::string& text) {
    std::fputs(fmt::format("{}{}", shows_progress ? clear_line : "", text).c_str(), stderr);
    shows_progress = false;
  }

  std::mutex mutex;
  const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
  bool shows_progress = false;
  Steady::time_point next_progress;
  std::map<std::string, Steady::time_point, std::less<>> warned;
} terminal;

}  // namespace

void say(std::string_view line) {
  std::string text{line};
  // A message can quote what a server or a file has said.
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  const std::scoped_lock lock{terminal.mutex};
  terminal.write(fmt::format("st5800-cell: {}\n", text));
}

void warn(std::string_view line) {
  {
    const std::scoped_lock lock{terminal.mutex};
    const Steady::time_point now = Steady::now();
    std::erase_if(terminal.warned, [&](const auto& said) { return said.second < now - 10s; });
    if (terminal.warned.size() == most_warnings || !terminal.warned.emplace(line, now).second)
      return;
  }
  say(line);
}

void show_progress(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  if (!terminal.is_terminal) return;
  const std::scoped_lock lock{terminal.mutex};
  if (Steady::now() < terminal.next_progress) return;
  terminal.next_progress = Steady::now() + 200ms;
  terminal.write(
      fmt::format("{} {}{}", stage, done, total > 0 ? fmt::format(" of {}", total) : ""));
  terminal.shows_progress = true;
}

void end_progress() {
  const std::scoped_lock lock{terminal.mutex};
  terminal.write("");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace st5800::mock
