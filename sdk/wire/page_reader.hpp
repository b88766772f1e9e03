#pragma once

#include "sdk/wire/pages.hpp"

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail::wire {

/// Decodes a binary page as it arrives, while its bytes are still in the processor's cache.
class PageReader {
 public:
  /// With no `select` the page is the reply to /query, and otherwise to /query-select. It
  /// replaces `page`, in the same memory: fresh memory would add a third to the time.
  PageReader(std::span<const std::string> select, Page& page);

  /// Keeps any fault for finish(): a cell that fails midway writes its complaint among the rows,
  /// and only the end of the reply says so.
  void add(std::string_view bytes);
  /// Call it once, last. Throws Truncated or Malformed.
  void finish();

 private:
  struct Label {
    std::string bytes;  ///< A column's name as it travels.
    std::size_t column;
  };
  using Labels = std::vector<Label>;

  /// These read what is whole at the front of `bytes`, and return its size.
  std::size_t read_rows(std::string_view bytes);
  std::size_t read_id_row(std::string_view bytes);
  std::size_t read_select_row(std::string_view bytes);

  bool find_label(Labels::iterator next, std::string_view bytes);

  Columns columns_;
  Labels labels_;  // In the last row's order, which the next one probably shares.
  std::vector<std::string_view> encoded_;
  std::string unread_;
  std::exception_ptr fault_;
  Page& page_;
};

/// For a page that is all there. Throws Truncated or Malformed.
Page read_binary_page(std::string_view bytes, std::span<const std::string> select);

}  // namespace st5800::detail::wire
