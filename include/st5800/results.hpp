#pragma once

#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

namespace client {
class Fetcher;
}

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

  /// One for each of Query::columns().
  std::span<const std::optional<Value>> values() const noexcept { return values_; }

 private:
  friend class client::Fetcher;

  ObjectId id_;
  std::shared_ptr<const std::vector<std::string>> columns_;
  std::vector<std::optional<Value>> values_;
};

/// The rows of a query: an input range that fetches pages as it is read. Each object comes once,
/// cell by cell, in OID order within a cell. There is no snapshot, so an object that is stored or
/// deleted meanwhile may or may not appear.
///
/// Reading throws if a page cannot be had; reading on tries that page again. If a cell's index is
/// incomplete, it throws `incomplete` after the last row.
///
/// Use it from one thread at a time. Between pages it holds no connection, so it may be kept,
/// abandoned, or interleaved with other calls, and it may outlive its Client.
class ST5800_API Results {
 public:
  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    const Row& operator*() const noexcept { return *row_; }
    const Row* operator->() const noexcept { return row_; }
    Iterator& operator++() {
      row_ = results_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const noexcept { return row_ == nullptr; }

   private:
    friend class Results;
    Results* results_ = nullptr;
    const Row* row_ = nullptr;
  };

  Results(Results&& other) noexcept;
  Results& operator=(Results&& other) noexcept;
  ~Results();

  /// The next row, or null at the end. It is valid until the next is read; copy it to keep it.
  const Row* next();

  /// Reads the next row, so a second loop goes on where the first stopped.
  Iterator begin() {
    Iterator first;
    first.results_ = this;
    return ++first;
  }
  static std::default_sentinel_t end() noexcept { return {}; }

  /// The earliest time that any page so far has vouched for: no object stored before it is missing
  /// from the index. Nothing before the first page, or if the index is incomplete.
  std::optional<Timestamp> integrity_time() const;
  /// False once any page has come from an index that is being rebuilt.
  bool complete() const;

  /// The place after the last row read, as one line of ASCII for QueryOptions::resume_from.
  /// It does not expire, and works in another process.
  std::string position() const;

 private:
  friend class Client;
  explicit Results(std::unique_ptr<client::Fetcher> fetcher);
  std::unique_ptr<client::Fetcher> fetcher_;
};

}  // namespace st5800
