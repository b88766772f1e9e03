#pragma once

#include <st5800/value.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// A zstd dictionary for texts like `samples`. Empty if they are too few or too small to train one.
Bytes train_dictionary(const std::vector<std::string>& samples);

/// Compresses small texts with zstd, each by itself.
class Compressor {
 public:
  /// `dictionary` may be empty.
  explicit Compressor(std::span<const std::uint8_t> dictionary);
  ~Compressor();

  Bytes compress(std::string_view text) const;
  /// Nothing if zstd cannot read it. Damage may also give other text.
  std::optional<std::string> expand(std::span<const std::uint8_t> data) const;

 private:
  struct Contexts;
  std::unique_ptr<Contexts> contexts_;
};

}  // namespace st5800::bulk
