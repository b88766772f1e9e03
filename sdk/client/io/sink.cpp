#include <st5800/io.hpp>
#include <st5800/options.hpp>

#include "sdk/client/io/streams.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/file.hpp"
#include "sdk/support/sigpipe_guard.hpp"

#include <algorithm>
#include <cstdio>
#include <ostream>

namespace st5800 {
namespace detail::client {
namespace {

namespace fs = std::filesystem;

/// Writes a hidden file beside the target, and renames it once it is whole.
class FileWriter final : public Writer {
 public:
  /// `mode` is that of the file being replaced, if any.
  FileWriter(const fs::path& name, std::optional<mode_t> mode)
      : target_{final_target(name)}, draft_{create_draft(name, mode)} {}

  void write(std::string_view data) override { draft_.file().write(data); }

  bool restart() override {
    draft_.file().clear();
    return true;
  }

  void commit() override {
    draft_.file().sync();
    draft_.publish(AT_FDCWD, target_);
  }

 private:
  /// Absolute, in case the directory changes meanwhile, and through any link, so the link stays.
  static fs::path final_target(const fs::path& name) {
    std::error_code error;
    const fs::path absolute = fs::absolute(name, error);
    fs::path target = error ? absolute : fs::weakly_canonical(absolute, error);
    if (error) refuse("cannot write '{}': {}", name.string(), error.message());
    if (!target.has_filename()) refuse("cannot write {}: it has no file name", name.string());
    return target;
  }

  DraftFile create_draft(const fs::path& name, std::optional<mode_t> mode) const {
    const fs::path draft =
        target_.parent_path() / fmt::format(".st5800-{}.part", to_hex(random_store_id()));
    const int descriptor =
        ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666));
    if (descriptor < 0) throw_errno("write", name, ErrorCode::invalid_argument);
    if (mode) ::fchmod(descriptor, *mode);  // Restores what the umask took away.
    return {File{descriptor, name}, AT_FDCWD, draft};
  }

  fs::path target_;
  DraftFile draft_;
};

/// A pipe or device, which renaming would destroy.
class DeviceWriter final : public Writer {
 public:
  explicit DeviceWriter(File file) : file_{std::move(file)} {}

  void write(std::string_view data) override {
    const SigpipeGuard error_instead_of_signal;
    file_.write(data);
  }

 private:
  File file_;
};

class MemoryWriter final : public Writer {
 public:
  explicit MemoryWriter(std::string& target) : target_{target} {}

  void expect(std::uint64_t size) override {
    // The size is the cell's word, so only so much is set aside on the strength of it.
    data_.reserve(std::min(size, std::uint64_t{1} << 30));
  }
  void write(std::string_view data) override { data_ += data; }
  bool restart() override {
    data_.clear();
    return true;
  }
  void commit() override { target_ = std::move(data_); }

 private:
  std::string& target_;
  std::string data_;
};

class StreamWriter final : public Writer {
 public:
  explicit StreamWriter(std::ostream& out) : out_{out} {}

  void write(std::string_view data) override { check(out_.write(data.data(), std::ssize(data))); }
  void commit() override { check(out_.flush()); }

 private:
  static void check(const std::ostream& out) {
    if (!out) throw Error{ErrorCode::io, "cannot write to the stream; is its disk full?"};
  }

  std::ostream& out_;
};

class CallbackWriter final : public Writer {
 public:
  CallbackWriter(std::function<void(std::string_view)> write, std::function<void()> restart)
      : write_{std::move(write)}, restart_{std::move(restart)} {}
  void write(std::string_view data) override { write_(data); }

  bool restart() override {
    if (restart_) restart_();
    return restart_ != nullptr;
  }

 private:
  std::function<void(std::string_view)> write_;
  std::function<void()> restart_;
};

/// The descriptor behind a name such as /dev/stdout. Following that name to a file and replacing
/// the file would lose what else has been written there.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(prefix)) return parse_number<int>(path.substr(prefix.size()));
  }
  return std::nullopt;
}

}  // namespace
}  // namespace detail::client

Sink::Sink(std::unique_ptr<detail::client::Writer> writer) : writer_{std::move(writer)} {}
Sink::Sink(Sink&& other) noexcept = default;
Sink& Sink::operator=(Sink&& other) noexcept = default;
Sink::~Sink() = default;

Sink Sink::file(const std::filesystem::path& path) {
  if (const auto descriptor = detail::client::descriptor_named(path.lexically_normal().native())) {
    const int copy = ::fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) detail::throw_errno("write", path, ErrorCode::invalid_argument);
    return Sink{std::make_unique<detail::client::DeviceWriter>(detail::File{copy, path})};
  }
  struct stat existing {};
  if (::stat(path.c_str(), &existing) != 0) {
    return Sink{std::make_unique<detail::client::FileWriter>(path, std::nullopt)};
  }
  if (!S_ISREG(existing.st_mode)) {
    detail::File device{path, O_WRONLY, ErrorCode::invalid_argument};
    return Sink{std::make_unique<detail::client::DeviceWriter>(std::move(device))};
  }
  // Renaming would get round a file's write protection.
  if (::access(path.c_str(), W_OK) != 0) {
    detail::throw_errno("write", path, ErrorCode::invalid_argument);
  }
  return Sink{std::make_unique<detail::client::FileWriter>(path, existing.st_mode & 0777)};
}

Sink Sink::memory(std::string& data) {
  return Sink{std::make_unique<detail::client::MemoryWriter>(data)};
}

Sink Sink::stream(std::ostream& out) {
  if (!out) detail::refuse("cannot write to a stream that has failed; was its file opened?");
  return Sink{std::make_unique<detail::client::StreamWriter>(out)};
}

Sink Sink::callback(std::function<void(std::string_view)> write, std::function<void()> restart) {
  return Sink{
      std::make_unique<detail::client::CallbackWriter>(std::move(write), std::move(restart))};
}

}  // namespace st5800
