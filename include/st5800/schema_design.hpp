#pragma once

#include <st5800/export.hpp>
#include <st5800/schema.hpp>
#include <st5800/shared_span.hpp>
#include <st5800/view.hpp>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

/// A table of the cell's query database. A query joins the tables of the fields that it mentions.
struct Table {
  static constexpr std::size_t max_row_bytes = st5800::max_row_bytes;

  std::string name{};
  std::vector<std::string> columns{};  ///< Full field names. The OID key is not listed.
  std::size_t row_bytes = 0;           ///< At the declared lengths, with the key.
};

/// An index that a view or an `indexed` field asks for.
struct Index {
  static constexpr std::size_t max_key_bytes = 1024;

  std::string name{};  ///< Of the view or field.
  std::string table{};
  std::vector<std::string> columns{};  ///< Those that a cell indexes; empty if none fits.
  std::vector<std::string> omitted{};  ///< Those that it silently leaves out.
  std::size_t key_bytes = 0;           ///< Of `columns`.
  std::size_t wanted_bytes = 0;        ///< Of `columns` and `omitted` together.
};

/// A schema as its administrator writes it: the factory fields with schema files merged on top.
/// It needs no cell, and knows what a cell does not tell its clients: tables, indexes and views.
/// Immutable and cheap to copy.
class ST5800_API SchemaDesign {
 public:
  /// The factory schema: `system.*` and `filesystem.*`.
  SchemaDesign();

  // A move is a copy, so that no design is ever empty.
  SchemaDesign(const SchemaDesign&) = default;
  SchemaDesign& operator=(const SchemaDesign&) = default;

  /// This design with a `<metadataConfig>` document merged on top, by the cell's rules. Throws
  /// invalid_argument with `origin`, the line and the cause if a cell would refuse it.
  [[nodiscard]] SchemaDesign with(std::string_view xml, std::string_view origin = "schema") const;
  [[nodiscard]] SchemaDesign with_file(const std::filesystem::path& path) const;

  /// What a cell with this design reports to its clients.
  const Schema& schema() const& noexcept;
  /// Every queryable field but `system.object_id` is in exactly one.
  std::span<const Table> tables() const& noexcept;
  std::span<const Index> indexes() const& noexcept;
  std::span<const View> views() const& noexcept;
  /// Throws invalid_argument if there is no such view, naming those that there are.
  View view(std::string_view name) const;
  /// What a cell accepts but the author probably did not mean.
  std::span<const std::string> warnings() const& noexcept;

  // What a temporary gives outlives it.
  Schema schema() const&& noexcept { return schema(); }
  SharedSpan<Table> tables() const&& noexcept { return {tables(), impl_}; }
  SharedSpan<Index> indexes() const&& noexcept { return {indexes(), impl_}; }
  SharedSpan<View> views() const&& noexcept { return {views(), impl_}; }
  SharedSpan<std::string> warnings() const&& noexcept { return {warnings(), impl_}; }

 private:
  struct Impl;
  explicit SchemaDesign(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace st5800
