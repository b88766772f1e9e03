#pragma once

#include "sdk/support/errors.hpp"

#include <st5800/context.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace st5800::detail::client {

/// What stands behind a Source.
class Reader {
 public:
  virtual ~Reader() = default;

  /// For errors, such as a file's path.
  virtual std::string name() const = 0;

  /// Called once, before any read. Nothing if the data can only be read once, in order.
  virtual std::optional<std::uint64_t> start() = 0;

  /// Returns how many bytes it put in `buffer`, or 0 at the end.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;

  /// Gives `write` all the data, in order. Throws Failure if `context` ends first.
  virtual void read_all(const std::function<void(std::string_view)>& write, const Context& context);

  /// Waits a moment for read() not to block, and says whether it will not.
  virtual bool await_data() { return true; }

  /// Asked after the last byte is read: whether all that was read belongs together.
  virtual bool unchanged() { return true; }
};

/// A reader of what `sequential` holds, with a size and from any offset. Throws Failure if
/// `context` ends first.
std::unique_ptr<Reader> spool(Reader& sequential, const std::filesystem::path& directory,
                              const Context& context);

/// What stands behind a Sink. Destroyed without commit(), it undoes what it can.
struct Writer {
  std::function<void(std::string_view data)> write;
  /// Takes back all that was written. Unset if it cannot.
  std::function<void()> restart{};
  /// The data is whole and checked.
  std::function<void()> commit = [] {};
  /// Announces how many bytes will come. It may be unset.
  std::function<void(std::uint64_t size)> expect{};
  /// Comes before all else, for one that has waits of its own. It may be unset.
  std::function<void(const Context& context)> begin{};
};

/// What stands behind a Source or Sink, which `kind` names.
template <typename Stream>
std::unique_ptr<Stream> take_stream(std::unique_ptr<Stream>& stream, std::string_view kind) {
  if (!stream) detail::refuse("this {} was moved from; each call needs a new one", kind);
  return std::move(stream);
}

}  // namespace st5800::detail::client
