#pragma once

#include <st5800/export.hpp>
#include <st5800/record.hpp>
#include <st5800/shared_span.hpp>
#include <st5800/value.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

/// The most that a row of the cell's query database holds, be it a table's or a query's.
inline constexpr std::size_t max_row_bytes = 8080;

struct ST5800_API Field {
  std::string name{};  ///< In full, such as `dc.title`. Case matters.
  Type type = Type::string;
  std::size_t length = 0;  ///< Most characters or bytes; 0 for a type of fixed size.
  bool queryable = true;
  bool writable = true;

  /// `value` as this field stores it. Text is parsed for a field of another type, and an integer
  /// becomes a double where that is exact. Throws invalid_argument, naming the field, for whatever
  /// the cell would refuse, alter or leave unfindable.
  Value fit(Value value) const;

  /// What a value of the full length takes in a table row, an index key or a query's budget,
  /// with its 2 bytes of overhead.
  std::size_t max_bytes() const noexcept;

  friend bool operator==(const Field&, const Field&) = default;
};

/// The fields that a hive's records may have, as its cells report them. Immutable and cheap to
/// copy. A cell's schema can grow, but a field's type and length never change.
/// For tables, indexes and schema files, see SchemaDesign.
class ST5800_API Schema {
 public:
  explicit Schema(std::vector<Field> fields = {});

  // A move is a copy, so that no Schema is ever empty.
  Schema(const Schema&) = default;
  Schema& operator=(const Schema&) = default;

  /// In the cell's order. References stay valid while any copy of the schema lives.
  std::span<const Field> fields() const& noexcept;
  SharedSpan<Field> fields() const&& noexcept { return {fields(), impl_}; }

  /// Null if there is no such field.
  const Field* find(std::string_view name) const&;
  std::shared_ptr<const Field> find(std::string_view name) const&& { return {impl_, find(name)}; }

  /// Throws invalid_argument if there is no such field, suggesting the nearest name.
  const Field& at(std::string_view name) const&;
  Field at(std::string_view name) const&& { return at(name); }

  /// `metadata` as it would be stored: Field::fit() for each value. Throws invalid_argument for an
  /// unknown field and, unless it is allowed, for a read-only one other than `system.test.*`.
  Metadata fit(Metadata metadata, bool allow_read_only = false) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace st5800
