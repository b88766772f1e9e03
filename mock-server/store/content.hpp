#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace st5800::mock {

/// Part of an object: from `first` up to `end`. Both may lie past its size.
struct ByteRange {
  std::uint64_t first = 0;
  std::uint64_t end = ~std::uint64_t{0};
};

/// Bytes to read, from memory or from wherever an archive keeps them.
class Content {
 public:
  using Read = std::function<std::string(std::uint64_t offset, std::size_t count)>;

  explicit Content(std::string bytes = {})
      : size_{bytes.size()},
        read_{[held = std::move(bytes)](std::uint64_t offset, std::size_t count) {
          return held.substr(offset, count);
        }} {}
  Content(std::uint64_t size, Read read) : size_{size}, read_{std::move(read)} {}

  std::uint64_t size() const noexcept { return size_; }
  /// The range must lie within size().
  std::string read(std::uint64_t offset, std::size_t count) const { return read_(offset, count); }

 private:
  std::uint64_t size_;
  Read read_;
};

}  // namespace st5800::mock
