#pragma once

#include <algorithm>
#include <cstddef>

namespace st5800::detail::policy {

/// How much to ask of a cell: the rows of a page, or a query's requests at once. A cell that has
/// been asked too much does not say so. So the portion is halved on any failure that it could
/// explain, and grows back after a run of successes.
class Portion {
 public:
  explicit Portion(std::size_t most) : most_{most}, size_{most} {}

  std::size_t size() const noexcept { return size_; }

  /// `asked` may differ from size(), which a late failure does not raise.
  void failed(std::size_t asked) noexcept {
    // Failing just after growing suggests a real limit, so wait longer before the next try.
    if (just_grew_) patience_ *= 4;
    just_grew_ = false;
    successes_ = 0;
    size_ = std::clamp<std::size_t>(asked / 2, 1, size_);
  }

  void succeeded() noexcept {
    just_grew_ = size_ < most_ && ++successes_ >= patience_;
    if (!just_grew_) return;
    successes_ = 0;
    size_ = std::min(most_, 2 * size_);
  }

 private:
  std::size_t most_;
  std::size_t size_;
  std::size_t successes_ = 0;
  std::size_t patience_ = 4;
  bool just_grew_ = false;
};

}  // namespace st5800::detail::policy
