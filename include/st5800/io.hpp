#pragma once

#include <st5800/export.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace st5800 {

namespace detail::client {
class Reader;
struct Writer;
}  // namespace detail::client

/// The data of one store; using it again throws invalid_argument. Sources, sinks and progress
/// callbacks run on the calling thread, unless the call is an AsyncClient's.
///
/// A retry must send the data again from its start, and the cell must be told its size. A source
/// that allows neither is first read to its end into a spool: memory, then a temporary file.
class ST5800_API Source {
 public:
  /// Opens the file now, and throws invalid_argument if it cannot. If the file changes while it is
  /// read, the store fails and leaves no object. A pipe or device is spooled.
  static Source file(const std::filesystem::path& path);

  /// Borrows `data`, which must outlive the store.
  static Source memory(std::string_view data);
  static Source memory(std::span<const std::byte> data);
  /// Any container of bytes or chars, such as std::string or Bytes. A variable is borrowed, and a
  /// temporary is kept.
  template <typename Data>
    requires(std::is_class_v<std::remove_cvref_t<Data>> &&
             sizeof(*std::declval<Data&>().data()) == 1)
  static Source memory(Data&& data) {
    if constexpr (std::is_lvalue_reference_v<Data>) {
      return memory(std::as_bytes(std::span{data.data(), static_cast<std::size_t>(data.size())}));
    } else {
      auto kept = std::make_shared<const std::remove_cv_t<Data>>(std::forward<Data>(data));
      Source source = memory(*kept);
      source.kept_ = std::move(kept);
      return source;
    }
  }

  /// From the stream's present position to its end. A stream that cannot seek is spooled.
  static Source stream(std::istream& in);

  /// `read` fills some of the buffer and returns how much, or 0 at the end. It is spooled.
  static Source callback(std::function<std::size_t(std::span<char> buffer)> read);

  /// `size` bytes, which `read` supplies from any offset, and again on a retry. It is not spooled.
  static Source callback(
      std::uint64_t size,
      std::function<std::size_t(std::uint64_t offset, std::span<char> buffer)> read);

  /// For data that is pushed, as by a web server: `produce` gives all of it to `write`, or throws.
  /// It is called once, and the data is spooled.
  static Source producer(
      std::function<void(const std::function<void(std::string_view data)>& write)> produce);

  Source(Source&& other) noexcept;
  Source& operator=(Source&& other) noexcept;
  ~Source();

 private:
  friend class Client;
  explicit Source(std::unique_ptr<detail::client::Reader> reader);
  std::shared_ptr<const void> kept_;
  std::unique_ptr<detail::client::Reader> reader_;
};

/// Where the data of one retrieve goes; using it again throws invalid_argument.
class ST5800_API Sink {
 public:
  /// Writes beside `path` and renames once the data is whole, checked and on disk, so a failure
  /// leaves whatever was there before. Throws invalid_argument now if it cannot write there.
  /// A file that is there keeps its owner, permissions and links, as with `cp`. If that rules out a
  /// rename, the checked data is copied into it, and a failure of that last step can damage it.
  /// A pipe, a device or /dev/stdout is written directly, like a stream.
  static Sink file(const std::filesystem::path& path);

  /// Replaces `data` once the object is whole and checked.
  static Sink memory(std::string& data);

  /// These get each byte once, in order, as it arrives. The last 4096 wait until the digest has
  /// passed, so a damaged object never seems whole. Discard what they got if the retrieve throws.
  static Sink stream(std::ostream& out);
  /// With `restart`, data that was damaged on the way is fetched again, as it is for a file or for
  /// memory. `restart` must discard all that `write` has had, which then starts from the first
  /// byte. `expect` is told how many bytes will come, before the first and after each restart.
  static Sink callback(std::function<void(std::string_view data)> write,
                       std::function<void()> restart = {},
                       std::function<void(std::uint64_t size)> expect = {});

  Sink(Sink&& other) noexcept;
  Sink& operator=(Sink&& other) noexcept;
  ~Sink();

 private:
  friend class Client;
  explicit Sink(detail::client::Writer writer);
  std::unique_ptr<detail::client::Writer> writer_;
};

}  // namespace st5800
