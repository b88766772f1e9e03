// st5800: a command-line tool for StorageTek 5800 archives, built on the SDK's public API.

#include "examples/cli/command.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/files/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <functional>

namespace st5800::cli {
namespace {

void prepare_process() {
  // A socket would take the number of a closed standard stream, and get its output. This fills the
  // gap with a file that is open the wrong way round, so that using the stream still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) >= 0) continue;
    ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }

  detail::raise_descriptor_limit();
  open_console();

  // These become failed writes, after which partial files are removed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  watch_for_interrupts();
}

/// Turns what `step` throws into a message and an exit code.
Exit attempt(const std::function<Exit()>& step) {
  try {
    return step();
  } catch (const OutputClosed&) {
    die_by(interrupt_signal() != 0 ? interrupt_signal() : SIGPIPE);
  } catch (const Error& error) {
    if (interrupt_signal() != 0 && !error.detail().may_have_stored) return Exit::failed;
    return report(error);
  } catch (const std::exception& error) {
    note(error.what());
    return Exit::failed;
  }
}

Exit run(const std::vector<std::string>& words) {
  const Exit result = attempt([&] { return dispatch(words); });
  const Exit flushed = attempt([] {
    finish_output();
    return Exit::done;
  });
  if (const int signal = interrupt_signal()) die_by(signal);
  return flushed == Exit::done ? result : flushed;
}

}  // namespace
}  // namespace st5800::cli

int main(int argc, char** argv) {
  st5800::cli::prepare_process();
  return static_cast<int>(st5800::cli::run({argv + 1, argv + argc}));
}
