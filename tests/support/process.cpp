#include "tests/support/process.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace st5800::test {
namespace {

using detail::File;

constexpr int patience_ms = 120'000;

struct Pipe {
  File reader;
  File writer;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) detail::throw_errno("create", "a pipe");
  return {{ends[0], "a pipe"}, {ends[1], "a pipe"}};
}

/// The child's standard input. Text is given as a file, so that any amount fits without a writer.
File open_input(const std::optional<std::string>& text, std::optional<File>& writer) {
  if (!text) {
    Pipe pipe = make_pipe();
    writer = std::move(pipe.writer);
    return std::move(pipe.reader);
  }
  File file{::memfd_create("input", MFD_CLOEXEC), "the input"};
  file.write(*text);
  ::lseek(file.descriptor(), 0, SEEK_SET);
  return file;
}

File open_output(const std::filesystem::path& path, std::optional<File>& reader) {
  if (!path.empty()) return {path, O_WRONLY | O_NOCTTY};
  Pipe pipe = make_pipe();
  reader = std::move(pipe.reader);
  return std::move(pipe.writer);
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (text.starts_with("ST5800_") || added.contains(text.substr(0, text.find('=')))) continue;
    entries.push_back(text);
  }
  for (const auto& [name, value] : added) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::filesystem::path program(std::string_view name) {
  return std::filesystem::path{ST5800_BINARY_DIR "/bin"} / name;
}

Process::Process(std::vector<std::string> arguments, const ProcessOptions& options) {
  const File input = open_input(options.input, silent_input_);
  const File output = open_output(options.output, out_.pipe);
  const File errors = open_output(options.errors, err_.pipe);
  std::vector<std::string> environment = environment_with(options.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  if (!options.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
  }

  // An ignored signal is inherited, and an embedded mock cell ignores SIGPIPE.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  const int failure = posix_spawnp(&id_, arguments.at(0).c_str(), &actions, &attributes,
                                   pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    detail::throw_errno("run", arguments[0]);
  }
}

Process::~Process() {
  if (id_ == 0) return;
  ::kill(id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

std::string Process::read_line() { return read_line(out_); }
std::string Process::read_error_line() { return read_line(err_); }

std::string Process::read_line(Capture& capture) {
  while (capture.text.find('\n') == std::string::npos) {
    if (!capture.pipe) {
      throw std::runtime_error{"the program wrote no further line; its errors: " + wait().err};
    }
    read_some();
  }
  std::string line = capture.text.substr(0, capture.text.find('\n'));
  capture.text.erase(0, line.size() + 1);
  return line;
}

// Reads both pipes, since the program may be blocked on either.
void Process::read_some() {
  const std::array captures{&out_, &err_};
  std::array<pollfd, 2> polls{};
  for (std::size_t i = 0; i < polls.size(); ++i) {
    polls[i] = {captures[i]->pipe ? captures[i]->pipe->descriptor() : -1, POLLIN, 0};
  }
  if (::poll(polls.data(), polls.size(), patience_ms) == 0) {
    throw std::runtime_error{"the program hangs; its errors: " + err_.text};
  }
  std::array<char, 65536> buffer{};
  for (std::size_t i = 0; i < polls.size(); ++i) {
    if (polls[i].revents == 0) continue;
    const std::size_t count = captures[i]->pipe->read(buffer);
    captures[i]->text.append(buffer.data(), count);
    if (count == 0) captures[i]->pipe.reset();
  }
}

void Process::signal(int number) const {
  if (id_ == 0) throw std::logic_error{"the program has ended"};
  ::kill(id_, number);
}

Outcome Process::wait() {
  if (id_ == 0) throw std::logic_error{"the program has ended"};
  while (out_.pipe || err_.pipe) read_some();
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0) {
    if (errno != EINTR) detail::throw_errno("wait for", "the program");
  }
  id_ = 0;
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .out = std::move(out_.text),
          .err = std::move(err_.text)};
}

Outcome run(std::vector<std::string> arguments, const ProcessOptions& options) {
  return Process{std::move(arguments), options}.wait();
}

}  // namespace st5800::test
