#pragma once

#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

namespace detail::client {
class Fetcher;
class Rows;
class SortedRows;
}  // namespace detail::client

/// One matching object. A live cell drops trailing blanks from the text in a row; to copy a
/// record exactly, use Client::retrieve_metadata().
class ST5800_API Row {
 public:
  const ObjectId& id() const noexcept { return id_; }

  /// Null if the object lacks the field. Throws invalid_argument if the query did not ask for it.
  const Value* find(std::string_view name) const;
  /// Like find(), but also throws invalid_argument if the object lacks the field.
  const Value& at(std::string_view name) const;
  /// Like at(), but also throws invalid_argument if the field has another type.
  template <typename T>
  const T& get(std::string_view name) const {
    return at(name).as<T>();
  }

  /// Whether the query asked for the field.
  bool has_column(std::string_view name) const noexcept;

  /// One for each of Query::columns().
  std::span<const std::optional<Value>> values() const noexcept { return values_; }

 private:
  friend class detail::client::Fetcher;
  friend class detail::client::SortedRows;

  ObjectId id_;
  std::shared_ptr<const std::vector<std::string>> columns_;
  std::vector<std::optional<Value>> values_;
};

/// The rows of a query: an input range that fetches pages as it is read. Each object comes once,
/// cell by cell and in OID order within a cell, unless QueryOptions::sort is set. There is no
/// snapshot, so an object that is stored or deleted meanwhile may or may not appear.
///
/// Reading throws if a page cannot be had; reading on tries that page again. If rows may be
/// missing, it throws `incomplete` after the last one.
///
/// Use it from one thread at a time. It fetches a bounded amount ahead, and holds no connection
/// once that has come. So it may be kept, abandoned, or interleaved with other calls, and it may
/// outlive its Client. Its destructor can still call that client's `log` and `on_attempt`.
class ST5800_API Results {
 public:
  /// A row counts as read once it is looked at or stepped over. Stepping to it, or comparing with
  /// end(), does not read it.
  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    const Row& operator*() const { return *operator->(); }
    const Row* operator->() const { return is_read() ? results_->row_ : results_->next(); }
    Iterator& operator++() {
      if (!is_read()) results_->next();
      index_ = results_->rows_read_;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const {
      return !is_read() && !results_->has_next();
    }

   private:
    friend class Results;
    bool is_read() const noexcept { return index_ < results_->rows_read_; }

    Results* results_ = nullptr;
    std::uint64_t index_ = 0;
  };

  Results(Results&& other) noexcept;
  Results& operator=(Results&& other) noexcept;
  ~Results();

  /// The next row, or null at the end. It is valid until the next is read; copy it to keep it.
  const Row* next() &;
  /// Temporary results give a copy, which outlives them.
  std::unique_ptr<const Row> next() && {
    const Row* row = next();
    return row != nullptr ? std::make_unique<const Row>(*row) : nullptr;
  }

  /// True if next() is sure not to wait, so that an event loop may call it.
  bool ready() const;

  /// At the first row that is not read, so a second loop goes on where the first stopped.
  Iterator begin() noexcept {
    Iterator first;
    first.results_ = this;
    first.index_ = rows_read_;
    return first;
  }
  static std::default_sentinel_t end() noexcept { return {}; }

  /// The earliest time that any page so far has vouched for: no object stored before it is missing
  /// from the index. Nothing before the first page, or if complete() is false.
  std::optional<Timestamp> integrity_time() const;
  /// False once a cell has vouched for no time, or the rows have ended without a missing cell's.
  bool complete() const;
  /// Why complete() is false and what to do about it, in words for the user. Empty if it is true.
  std::string shortfall() const;
  /// The cells whose rows have all been read.
  std::set<CellId> cells() const;
  /// Once the rows have ended, those of Client::missing_cells() that could not be read.
  std::set<CellId> missing_cells() const;

  /// The place after the last row read, as one line of ASCII for QueryOptions::resume_from.
  /// It does not expire, and works in another process. That of Client::changes() is for
  /// ChangeOptions::since, and moves a cell at a time.
  std::string position() const;

 private:
  friend class Client;
  explicit Results(std::unique_ptr<detail::client::Rows> rows);
  bool has_next();
  detail::client::Rows& rows() const;

  std::unique_ptr<detail::client::Rows> rows_;
  const Row* row_ = nullptr;  // The last one read.
  std::uint64_t rows_read_ = 0;
};

}  // namespace st5800
