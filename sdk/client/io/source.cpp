#include <st5800/io.hpp>

#include "sdk/client/exchange.hpp"
#include "sdk/client/io/streams.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/files/file.hpp"
#include "sdk/support/files/file_watch.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <poll.h>

#include <cstdio>
#include <iostream>

namespace st5800 {
namespace detail::client {
namespace {

class FileReader final : public Reader {
 public:
  explicit FileReader(File file) : file_{std::move(file)} {}

  std::string name() const override { return file_.path().string(); }

  std::optional<std::uint64_t> start() override {
    const struct stat& status = watch_.emplace(file_).status();
    // Files under /proc claim to be empty.
    seekable_ = S_ISREG(status.st_mode) && status.st_size > 0;
    if (!seekable_) return std::nullopt;
    return status.st_size;
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    try {
      return seekable_ ? file_.read_at(offset, buffer) : file_.read(buffer);
    } catch (const Error& error) {
      // As a Failure, it comes out with what earlier attempts may have stored.
      throw Failure{Failure::Outlook::final, error.code(), error.what(), error.detail()};
    }
  }

  bool await_data() override {
    pollfd readable{.fd = file_.descriptor(), .events = POLLIN, .revents = 0};
    return ::poll(&readable, 1, 50) > 0;
  }

  bool unchanged() override { return watch_.value().unchanged(); }

 private:
  File file_;
  std::optional<FileWatch> watch_;
  bool seekable_ = false;
};

/// It works on the stream's buffer, so that reaching the end trips no exception mask.
class StreamReader final : public Reader {
 public:
  explicit StreamReader(std::istream& in) : buffer_{*in.rdbuf()} {}

  std::string name() const override { return "a stream"; }

  std::optional<std::uint64_t> start() override {
    origin_ = buffer_.pubseekoff(0, std::ios::cur, std::ios::in);
    if (origin_ < 0) return std::nullopt;
    const std::streamoff end = buffer_.pubseekoff(0, std::ios::end, std::ios::in);
    if (end < 0) return std::nullopt;
    seek(0);
    if (end <= origin_) return std::nullopt;
    return end - origin_;
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    if (offset != offset_) seek(offset);
    const auto count = static_cast<std::size_t>(buffer_.sgetn(buffer.data(), std::ssize(buffer)));
    // std::cin reads through stdio, which shows an error only as an early end.
    if (&buffer_ == std::cin.rdbuf() && std::ferror(stdin) != 0) {
      throw Failure::final(ErrorCode::io, "reading standard input failed or was interrupted");
    }
    offset_ += count;
    ended_ = count == 0;
    return count;
  }

  bool unchanged() override { return ended_ || buffer_.sgetc() == std::char_traits<char>::eof(); }

 private:
  void seek(std::uint64_t offset) {
    const std::streamoff position = origin_ + static_cast<std::streamoff>(offset);
    if (buffer_.pubseekpos(position, std::ios::in) != position) {
      throw Failure::final(ErrorCode::io, "it failed to seek");
    }
    offset_ = offset;
  }

  std::streambuf& buffer_;
  std::streamoff origin_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
};

class CallbackReader final : public Reader {
 public:
  using Read = std::function<std::size_t(std::uint64_t, std::span<char>)>;

  CallbackReader(std::optional<std::uint64_t> size, Read read)
      : size_{size}, read_{std::move(read)} {}

  std::string name() const override { return "data"; }
  std::optional<std::uint64_t> start() override { return size_; }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    const std::size_t count = read_(offset, buffer);
    if (count > buffer.size()) {
      refuse("a source claims to have put {} bytes in a buffer of {}", count, buffer.size());
    }
    return count;
  }

 private:
  std::optional<std::uint64_t> size_;
  Read read_;
};

class ProducerReader final : public Reader {
 public:
  using Write = std::function<void(std::string_view)>;

  explicit ProducerReader(std::function<void(const Write&)> produce)
      : produce_{std::move(produce)} {}

  std::string name() const override { return "data"; }
  std::optional<std::uint64_t> start() override { return std::nullopt; }
  // With no size, it is only ever read whole.
  std::size_t read(std::uint64_t /*offset*/, std::span<char> /*buffer*/) override {
    throw std::logic_error{"a producer cannot be read in parts"};
  }

  void read_all(const Write& write, const Context& context) override {
    // The application may catch what `write` throws, and go on as if nothing were missing.
    std::exception_ptr failure;
    produce_([&](std::string_view data) {
      try {
        throw_if_ended(context);
        write(data);
      } catch (const Error&) {
        failure = std::current_exception();
        throw;
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::function<void(const Write&)> produce_;
};

/// `Text` is a view to borrow the data, or a string to own it.
template <typename Text>
std::unique_ptr<Reader> memory_reader(Text data) {
  const std::size_t size = data.size();
  return std::make_unique<CallbackReader>(
      size, [data = std::move(data)](std::uint64_t offset, std::span<char> buffer) {
        return data.copy(buffer.data(), buffer.size(), offset);
      });
}

}  // namespace

void Reader::read_all(const std::function<void(std::string_view)>& write, const Context& context) {
  constexpr std::size_t buffer_size = std::size_t{64} << 10;
  const auto buffer = std::make_unique_for_overwrite<std::array<char, buffer_size>>();
  for (std::uint64_t size = 0;;) {
    check(context);
    if (!await_data()) continue;
    const std::size_t count = read(size, *buffer);
    if (count == 0) return;
    size += count;
    write({buffer->data(), count});
  }
}

std::unique_ptr<Reader> spool(Reader& sequential, const std::filesystem::path& directory,
                              const Context& context) {
  constexpr std::size_t most_in_memory = std::size_t{1} << 20;
  std::string held;
  std::optional<File> file;
  const auto keep = [&](std::string_view data) {
    held += data;
    if (held.size() < most_in_memory) return;
    if (!file) file = spool_file(directory);
    file->write(held);
    held.clear();
  };
  sequential.read_all(keep, context);
  if (!file) return memory_reader(std::move(held));
  file->write(held);
  return std::make_unique<FileReader>(std::move(*file));
}

}  // namespace detail::client

Source::Source(std::unique_ptr<detail::client::Reader> reader) : reader_{std::move(reader)} {}
Source::Source(Source&& other) noexcept = default;
Source& Source::operator=(Source&& other) noexcept = default;
Source::~Source() = default;

Source Source::file(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer, past any stop token.
  detail::File file = detail::open_to_read(path, O_NONBLOCK);
  return Source{std::make_unique<detail::client::FileReader>(std::move(file))};
}

Source Source::memory(std::string_view data) { return Source{detail::client::memory_reader(data)}; }

Source Source::memory(std::span<const std::byte> data) {
  return memory(std::string_view{reinterpret_cast<const char*>(data.data()), data.size()});
}

Source Source::stream(std::istream& in) {
  if (in.fail()) detail::refuse("cannot store a stream that has failed; was its file opened?");
  return Source{std::make_unique<detail::client::StreamReader>(in)};
}

Source Source::callback(std::function<std::size_t(std::span<char>)> read) {
  return Source{std::make_unique<detail::client::CallbackReader>(
      std::nullopt, [read = std::move(read)](std::uint64_t /*offset*/, std::span<char> buffer) {
        return read(buffer);
      })};
}

Source Source::callback(std::uint64_t size,
                        std::function<std::size_t(std::uint64_t, std::span<char>)> read) {
  return Source{std::make_unique<detail::client::CallbackReader>(size, std::move(read))};
}

Source Source::producer(std::function<void(const std::function<void(std::string_view)>&)> produce) {
  return Source{std::make_unique<detail::client::ProducerReader>(std::move(produce))};
}

}  // namespace st5800
