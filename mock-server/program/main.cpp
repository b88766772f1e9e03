// st5800-cell: a cell as a program of its own.

#include "mock-server/program/command.hpp"
#include "mock-server/program/terminal.hpp"
#include "sdk/support/files/file.hpp"

#include <csignal>
#include <iostream>

int main(int argc, char** argv) try {
  namespace mock = st5800::mock;
  const auto serve = mock::serve_command();
  const auto adopt = mock::adopt_command();
  const auto rebuild = mock::rebuild_command();
  const auto [reply, command] = st5800::detail::parse_command_line({argv + 1, argv + argc}, *serve,
                                                                   {adopt.get(), rebuild.get()});
  if (!reply.empty()) {
    std::cout << reply;
    return mock::exit_success;
  }
  st5800::detail::raise_descriptor_limit();
  // Whoever reads the first line may then close the pipe.
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files then fills the cell, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return (command == adopt.get() ? adopt : command == rebuild.get() ? rebuild : serve)->run();
} catch (const st5800::Error& error) {
  st5800::mock::say(error.what());
  if (error.code() == st5800::ErrorCode::invalid_argument) return st5800::mock::exit_usage;
  return error.code() == st5800::ErrorCode::unavailable ? st5800::mock::exit_unavailable
                                                        : st5800::mock::exit_failure;
} catch (const std::exception& error) {
  st5800::mock::say(error.what());
  return st5800::mock::exit_failure;
}
