#pragma once

#include "sdk/support/files/file.hpp"

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::test {

/// One of the project's programs, such as "st5800-cell".
std::filesystem::path program(std::string_view name);

struct ProcessOptions {
  /// All of standard input. Unset, it is a pipe that stays open and silent.
  std::optional<std::string> input = "";
  /// Added to this process's environment, from which every `ST5800_*` variable is left out.
  std::map<std::string, std::string> environment{};
  /// An existing file or device for standard output, which is then not captured.
  std::filesystem::path output{};
  /// The same for standard error.
  std::filesystem::path errors{};
  /// Empty: this process's working directory.
  std::filesystem::path directory{};
};

/// How a program ended.
struct Outcome {
  int exit_code = -1;  ///< -1 if a signal ended it.
  int signal = 0;
  std::string out{};  ///< Standard output, without the lines already read.
  std::string err{};
};

/// A running program, with default signal handling. It is killed if it has not been waited for.
/// A call that has waited two minutes for the program to write or end throws.
class Process {
 public:
  /// The first argument is the program: a path, or a name to look up in PATH.
  explicit Process(std::vector<std::string> arguments, const ProcessOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const noexcept { return id_; }

  /// The next line of standard output or error, without its line break. Throws if there is none.
  std::string read_line();
  std::string read_error_line();

  /// Stops reading standard output, as `head` does.
  void close_output() { out_.pipe.reset(); }
  void signal(int number) const;
  Outcome wait();

 private:
  struct Capture {
    std::optional<detail::File> pipe{};  ///< Unset once it has ended.
    std::string text{};
  };

  std::string read_line(Capture& capture);
  void read_some();

  pid_t id_ = 0;
  std::optional<detail::File> silent_input_;
  Capture out_;
  Capture err_;
};

/// Runs a program to its end.
Outcome run(std::vector<std::string> arguments, const ProcessOptions& options = {});

}  // namespace st5800::test
