#pragma once

#include <st5800/schema.hpp>
#include <st5800/schema_design.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail {

/// What the OID key takes of a table row or an index key.
inline constexpr std::size_t oid_key_bytes = 78;

/// All that a cell remembers of the schema files applied so far.
/// A `location` is "ORIGIN: line N", where the thing was declared.
struct SchemaDraft {
  struct Namespace {
    bool writable = true;
    bool extensible = true;
  };

  struct Member {
    Field field{};
    std::string location{};
    std::optional<std::size_t> table{};  ///< Its position in `tables`.
    bool indexed = false;
  };

  struct View {
    /// What must match when a later file repeats the view.
    struct Definition {
      std::string scope{};
      std::vector<std::string> attributes{};
      /// Literal text, which may be empty, and then by turns a field and more such text.
      std::vector<std::string> filename{};
      std::vector<std::string> unset{};  ///< For the view, then for each attribute.
      bool read_only = false;
      bool leaves_only = true;
      bool file_attributes = false;

      friend bool operator==(const Definition&, const Definition&) = default;
    };

    std::string name{};
    std::string location{};
    Definition definition{};
  };

  template <typename T>
  using ByName = std::map<std::string, T, std::less<>>;

  ByName<Namespace> namespaces{};  ///< By full name.
  std::vector<Member> members{};
  std::vector<Table> tables{};
  std::vector<View> views{};
  std::vector<std::string> warnings{};

  ByName<std::size_t> member_positions{};
  ByName<std::size_t> table_positions{};  ///< By name in lower case.
  ByName<std::size_t> view_positions{};

  /// Null if there is no such field.
  Member* find(std::string_view name) {
    const auto found = member_positions.find(name);
    return found == member_positions.end() ? nullptr : &members[found->second];
  }
  const Member& at(const std::string& name) const { return members[member_positions.at(name)]; }
};

class SchemaElement;

/// Each merges one section of a schema file into `draft`, or throws invalid_argument.
void merge_fields(SchemaDraft& draft, const SchemaElement& section);
void merge_tables(SchemaDraft& draft, const SchemaElement& section);
void merge_views(SchemaDraft& draft, const SchemaElement& section);

/// Gives each queryable field that has no table one to itself, as a cell does after each file.
void add_default_tables(SchemaDraft& draft);

/// The views as they work. Adds to `warnings` for each that a cell accepts but cannot serve.
std::vector<View> finish_views(const SchemaDraft& draft, std::vector<std::string>& warnings);

/// The indexes that a cell would build. Adds to `warnings` for each that it would cut short.
std::vector<Index> plan_indexes(const SchemaDraft& draft, std::span<const View> views,
                                std::vector<std::string>& warnings);

}  // namespace st5800::detail
