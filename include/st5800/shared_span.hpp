#pragma once

#include <st5800/version.hpp>

#include <memory>
#include <span>
#include <utility>

namespace st5800 {

/// A span that keeps its elements alive, so that `for (auto& f : client.schema().fields())` is
/// safe.
template <typename T>
class SharedSpan : public std::span<const T> {
 public:
  SharedSpan(std::span<const T> elements, std::shared_ptr<const void> owner) noexcept
      : std::span<const T>{elements}, owner_{std::move(owner)} {}

 private:
  std::shared_ptr<const void> owner_;
};

}  // namespace st5800
