#include <st5800/io.hpp>

#include "sdk/client/io/streams.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/file.hpp"
#include "sdk/support/sigpipe_guard.hpp"

#include <algorithm>
#include <cstdio>
#include <ostream>

namespace st5800 {
namespace client {
namespace {

namespace fs = std::filesystem;
using support::File;

/// Writes a hidden file beside the target, and renames it once it is whole.
class FileWriter final : public Writer {
 public:
  /// `mode` is that of the file being replaced, if any.
  FileWriter(const fs::path& name, std::optional<mode_t> mode)
      : target_{final_target(name)},
        partial_{target_.parent_path() /
                 fmt::format(".st5800-{}.part", support::to_hex(random_store_id()))},
        file_{
            ::open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666)),
            name} {
    if (file_.descriptor() < 0) support::throw_errno("write", name, ErrorCode::invalid_argument);
    if (mode) ::fchmod(file_.descriptor(), *mode);  // Restores what the umask took away.
  }
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter() override {
    if (!committed_) ::unlink(partial_.c_str());
  }

  void write(std::string_view data) override { file_.write(data); }

  bool restart() override {
    file_.clear();
    return true;
  }

  void commit() override {
    file_.sync();
    if (::rename(partial_.c_str(), target_.c_str()) != 0)
      support::throw_errno("write", file_.path());
    committed_ = true;
  }

 private:
  /// Absolute, in case the directory changes meanwhile, and through any link, so the link stays.
  static fs::path final_target(const fs::path& name) {
    std::error_code error;
    const fs::path absolute = fs::absolute(name, error);
    fs::path target = error ? absolute : fs::weakly_canonical(absolute, error);
    if (error) model::refuse("cannot write '{}': {}", name.string(), error.message());
    if (!target.has_filename())
      model::refuse("cannot write {}: it has no file name", name.string());
    return target;
  }

  fs::path target_;
  fs::path partial_;
  File file_;
  bool committed_ = false;
};

/// A pipe or device, which renaming would destroy.
class DeviceWriter final : public Writer {
 public:
  explicit DeviceWriter(File file) : file_{std::move(file)} {}

  void write(std::string_view data) override {
    const support::SigpipeGuard error_instead_of_signal;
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
  explicit CallbackWriter(std::function<void(std::string_view)> write) : write_{std::move(write)} {}

  void write(std::string_view data) override { write_(data); }

 private:
  std::function<void(std::string_view)> write_;
};

/// The descriptor behind a name such as /dev/stdout. Following that name to a file and replacing
/// the file would lose what else has been written there.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(prefix)) return support::parse_number<int>(path.substr(prefix.size()));
  }
  return std::nullopt;
}

}  // namespace
}  // namespace client

Sink::Sink(std::unique_ptr<client::Writer> writer) : writer_{std::move(writer)} {}
Sink::Sink(Sink&& other) noexcept = default;
Sink& Sink::operator=(Sink&& other) noexcept = default;
Sink::~Sink() = default;

Sink Sink::file(const std::filesystem::path& path) {
  if (const auto descriptor = client::descriptor_named(path.lexically_normal().native())) {
    const int copy = ::fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) support::throw_errno("write", path, ErrorCode::invalid_argument);
    return Sink{std::make_unique<client::DeviceWriter>(support::File{copy, path})};
  }
  struct stat existing {};
  if (::stat(path.c_str(), &existing) != 0) {
    return Sink{std::make_unique<client::FileWriter>(path, std::nullopt)};
  }
  if (!S_ISREG(existing.st_mode)) {
    support::File device{path, O_WRONLY, ErrorCode::invalid_argument};
    return Sink{std::make_unique<client::DeviceWriter>(std::move(device))};
  }
  // Renaming would get round a file's write protection.
  if (::access(path.c_str(), W_OK) != 0) {
    support::throw_errno("write", path, ErrorCode::invalid_argument);
  }
  return Sink{std::make_unique<client::FileWriter>(path, existing.st_mode & 0777)};
}

Sink Sink::memory(std::string& data) { return Sink{std::make_unique<client::MemoryWriter>(data)}; }

Sink Sink::stream(std::ostream& out) {
  if (!out) model::refuse("cannot write to a stream that has failed; was its file opened?");
  return Sink{std::make_unique<client::StreamWriter>(out)};
}

Sink Sink::callback(std::function<void(std::string_view)> write) {
  return Sink{std::make_unique<client::CallbackWriter>(std::move(write))};
}

}  // namespace st5800
