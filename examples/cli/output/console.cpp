#include "examples/cli/output/console.hpp"

#include "examples/cli/output/text.hpp"
#include "examples/cli/system/files.hpp"

#include <sys/ioctl.h>

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

namespace st5800::cli {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{64} << 10;
// So that a reader such as `head` gets slow results, and can end the command.
constexpr std::chrono::milliseconds longest_held{100};
constexpr std::string_view erase_line = "\r\x1b[K";

bool can_redraw(int descriptor) {
  const char* const type = std::getenv("TERM");
  return ::isatty(descriptor) != 0 && (type == nullptr || std::string_view{type} != "dumb");
}

std::size_t terminal_width(int descriptor) {
  winsize size{};
  return ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

struct Console {
  // Copies of the descriptors, since a File closes its own.
  detail::File out{::dup(STDOUT_FILENO), "standard output"};
  const detail::File err{::dup(STDERR_FILENO), "standard error"};
  const bool out_is_terminal = ::isatty(STDOUT_FILENO) != 0;
  const bool shows_status = can_redraw(STDERR_FILENO);

  std::mutex mutex;
  std::string pending;
  std::string status;
  bool has_written = false;
  std::chrono::steady_clock::time_point written_at = std::chrono::steady_clock::now();

  void write_output() {
    const std::string data = std::exchange(pending, {});
    written_at = std::chrono::steady_clock::now();
    has_written = has_written || !data.empty();
    try {
      write_all(out, data);
    } catch (const Error& error) {
      if (error.detail().os_error == EPIPE) throw OutputClosed{};
      throw;
    }
  }

  void write_error(std::string_view data) const {
    try {
      write_all(err, data);
    } catch (const Error&) {
      // There is nowhere left to say so, and the exit code still tells how the command went.
    }
  }

  void erase_status() const {
    if (!status.empty()) write_error(erase_line);
  }
};

Console& console() {
  static Console instance;
  return instance;
}

}  // namespace

void open_console() { console(); }

void print(std::string_view data) {
  Console& self = console();
  const std::lock_guard lock{self.mutex};
  self.pending += data;
  if (self.out_is_terminal) {
    self.erase_status();
    self.write_output();
    self.write_error(self.status);
  } else if (self.pending.size() >= buffer_bytes ||
             std::chrono::steady_clock::now() >= self.written_at + longest_held) {
    self.write_output();
  }
}

void flush_output() {
  Console& self = console();
  const std::lock_guard lock{self.mutex};
  self.write_output();
}

void finish_output() {
  flush_output();
  if (Console& self = console(); self.has_written) self.out.finish();
}

bool output_is_terminal() { return console().out_is_terminal; }

void note(std::string_view message) { quote_text("st5800: " + printable(message) + '\n'); }

void quote_text(std::string_view text) {
  Console& self = console();
  const std::lock_guard lock{self.mutex};
  self.erase_status();
  self.write_error(std::string{text} + self.status);
}

void show_status(std::string_view text) {
  Console& self = console();
  if (!self.shows_status) return;
  const std::lock_guard lock{self.mutex};
  if (text.empty() && self.status.empty()) return;
  // A line that wraps cannot be erased.
  self.status = text.substr(0, terminal_width(STDERR_FILENO) - 1);
  self.write_error(std::string{erase_line} + self.status);
}

}  // namespace st5800::cli
