#pragma once

#include <algorithm>
#include <cstddef>

namespace st5800::detail::policy {

/// How many rows to ask for. A cell that runs out of memory on a page does not say so, so the size
/// is halved on any failure that it could explain, and grows back after a run of successes.
class PageSize {
 public:
  explicit PageSize(std::size_t most) : most_{most}, rows_{most} {}

  std::size_t rows() const noexcept { return rows_; }

  /// `asked` may have been fewer than rows().
  void failed(std::size_t asked) noexcept {
    // Failing just after growing suggests a real limit, so wait longer before the next try.
    if (just_grew_) patience_ *= 4;
    just_grew_ = false;
    successes_ = 0;
    rows_ = std::max<std::size_t>(1, asked / 2);
  }

  void succeeded() noexcept {
    just_grew_ = rows_ < most_ && ++successes_ >= patience_;
    if (!just_grew_) return;
    successes_ = 0;
    rows_ = std::min(most_, 2 * rows_);
  }

 private:
  std::size_t most_;
  std::size_t rows_;
  std::size_t successes_ = 0;
  std::size_t patience_ = 4;
  bool just_grew_ = false;
};

}  // namespace st5800::detail::policy
