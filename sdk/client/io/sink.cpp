#include <st5800/io.hpp>

#include "sdk/client/io/streams.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/files/draft_file.hpp"
#include "sdk/support/files/file_waits.hpp"
#include "sdk/support/files/sigpipe_guard.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <ostream>

namespace st5800 {
namespace {

namespace fs = std::filesystem;
using detail::File;
using detail::refuse;
using detail::throw_errno;
using detail::client::Writer;

/// Absolute, in case the directory changes meanwhile, and through any link, so the link stays.
fs::path final_target(const fs::path& name) {
  std::error_code error;
  const fs::path absolute = fs::absolute(name, error);
  fs::path target = error ? absolute : fs::weakly_canonical(absolute, error);
  if (error) refuse("cannot write '{}': {}", name.string(), error.message());
  if (!target.has_filename()) refuse("cannot write {}: it has no file name", name.string());
  if (fs::is_symlink(target, error)) {
    refuse("cannot write {}: it is a symbolic link to nothing", name.string());
  }
  return target;
}

Writer file_writer(const fs::path& name) {
  const fs::path target = final_target(name);
  const auto draft = std::make_shared<detail::DraftFile>(target, ErrorCode::invalid_argument);
  return {.write = [draft](std::string_view data) { draft->file().write(data); },
          .restart = [draft] { draft->file().clear(); },
          .commit = [draft, target] { draft->publish_as_copy(target); }};
}

/// A pipe or device, which renaming would destroy. Its reader may keep it waiting.
class Device {
 public:
  explicit Device(fs::path path) : path_{std::move(path)} {}
  /// For a descriptor that is shared, and so cannot be made non-blocking.
  explicit Device(File file) : file_{std::move(file)} {
    if ((::fcntl(file_->descriptor(), F_GETFL) & O_ACCMODE) == O_RDONLY) {
      refuse("cannot write {}: it is open only for reading", file_->path().string());
    }
    if (!S_ISREG(file_->status().st_mode)) most_at_once_ = PIPE_BUF;
  }

  /// False for a pipe that has no reader yet, or if a signal ended the wait for one.
  bool try_open(int flags = O_NONBLOCK) try {
    if (!file_) file_.emplace(path_, O_WRONLY | flags, ErrorCode::invalid_argument);
    return true;
  } catch (const Error& error) {
    const int cause = error.detail().os_error;
    std::error_code ignored;
    if (cause == EINTR || (cause == ENXIO && is_fifo(path_, ignored))) return false;
    throw;
  }

  void begin(const Context& context) {
    context_ = context;
    // Only an open that blocks keeps a reader that does not wait from seeing the end at once.
    const bool can_end = context.stop.stop_possible() || context.deadline;
    detail::keep_trying(context_, [&] { return try_open(can_end ? O_NONBLOCK : 0); });
  }

  void write(std::string_view data) const {
    const detail::SigpipeGuard error_instead_of_signal;
    while (!data.empty()) {
      detail::wait_until_ready(*file_, POLLOUT, context_);
      const ssize_t count =
          ::write(file_->descriptor(), data.data(), std::min(data.size(), most_at_once_));
      if (count < 0 && errno != EAGAIN && errno != EINTR) throw_errno("write", file_->path());
      data.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }

  void finish() { file_->finish(); }

 private:
  fs::path path_;
  std::optional<File> file_;
  std::size_t most_at_once_ = SSIZE_MAX;
  Context context_;
};

Writer device_writer(Device given) {
  const auto device = std::make_shared<Device>(std::move(given));
  device->try_open();
  return {.write = [device](std::string_view data) { device->write(data); },
          .commit = [device] { device->finish(); },
          .begin = [device](const Context& context) { device->begin(context); }};
}

void check_stream(const std::ostream& out) {
  if (!out) throw Error{ErrorCode::io, "cannot write to the stream; is its disk full?"};
}

/// The descriptor behind a name such as /dev/stdout. Following that name to a file and replacing
/// the file would lose what else has been written there.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(prefix)) return detail::parse_number<int>(path.substr(prefix.size()));
  }
  return std::nullopt;
}

}  // namespace

Sink::Sink(Writer writer) : writer_{std::make_unique<Writer>(std::move(writer))} {}
Sink::Sink(Sink&& other) noexcept = default;
Sink& Sink::operator=(Sink&& other) noexcept = default;
Sink::~Sink() = default;

Sink Sink::file(const fs::path& path) {
  if (const auto descriptor = descriptor_named(path.lexically_normal().native())) {
    const int copy = ::fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) throw_errno("write", path, ErrorCode::invalid_argument);
    return Sink{device_writer(Device{File{copy, path}})};
  }
  struct stat existing {};
  if (::stat(path.c_str(), &existing) != 0) return Sink{file_writer(path)};
  if (!S_ISREG(existing.st_mode)) return Sink{device_writer(Device{path})};
  // Renaming would get round a file's write protection.
  if (::access(path.c_str(), W_OK) != 0) throw_errno("write", path, ErrorCode::invalid_argument);
  return Sink{file_writer(path)};
}

Sink Sink::memory(std::string& data) {
  // The size is the cell's word, so only so much is set aside on the strength of it.
  static constexpr std::uint64_t most_reserved = std::uint64_t{1} << 30;
  const auto held = std::make_shared<std::string>();
  return Sink{{.write = [held](std::string_view part) { *held += part; },
               .restart = [held] { held->clear(); },
               .commit = [held, &data] { data = std::move(*held); },
               .expect = [held](auto size) { held->reserve(std::min(size, most_reserved)); }}};
}

Sink Sink::stream(std::ostream& out) {
  if (!out) refuse("cannot write to a stream that has failed; was its file opened?");
  return Sink{{.write =
                   [&out](std::string_view data) {
                     check_stream(out.write(data.data(), std::ssize(data)));
                   },
               .commit = [&out] { check_stream(out.flush()); }}};
}

Sink Sink::callback(std::function<void(std::string_view)> write, std::function<void()> restart,
                    std::function<void(std::uint64_t)> expect) {
  return Sink{
      {.write = std::move(write), .restart = std::move(restart), .expect = std::move(expect)}};
}

}  // namespace st5800
