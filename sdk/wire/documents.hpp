#pragma once

#include <st5800/record.hpp>
#include <st5800/schema.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The protocol's XML documents, in both directions. Readers throw Malformed.
namespace st5800::detail::wire {

/// A metadata document before its names and values are decoded.
struct RawMetadata {
  struct Attribute {
    std::string name;
    std::string value;
  };
  std::vector<Attribute> attributes;
  /// Base64 names and tagged values, as in protocol 1.1. Otherwise plain names and canonical text.
  bool tagged = false;
};

/// An ObjectId is written as binary, which is how a cell takes one in a record.
std::string write_metadata(const Metadata& metadata);
/// Removes the document from the front of `text`.
RawMetadata take_metadata(std::string_view& text);

/// `value` as a field of `type` holds it, where the wire does not tell: ObjectId fields travel as
/// binary, and old records as text.
Value restore_type(Value value, Type type);

/// The reply to a store.
struct Receipt {
  SystemRecord record;
  ObjectId data;  ///< The id of the data behind the record.
  bool indexed = false;
};
std::string write_receipt(const Receipt& receipt);
Receipt read_receipt(std::string_view text);

/// The reply to retrieve-metadata is a metadata document and then this.
std::string write_system_record(const SystemRecord& record);
/// Reads only the second, so data can be checked even if its user fields cannot be decoded.
SystemRecord read_system_record(std::string_view text, const ObjectId& id);
/// Reads both. The reply does not repeat `id`. Throws SchemaMiss for an unknown field.
Record read_record(std::string_view text, const ObjectId& id, const Schema& schema);
/// The first, unread.
std::string_view metadata_document(std::string_view text);

std::string write_schema(const Schema& schema);
Schema read_schema(std::string_view text);

/// The body of a query's first request.
struct Statement {
  std::string where;
  std::vector<std::optional<Value>> parameters;  ///< A gap in the numbering binds SQL NULL.
  std::vector<std::string> select;
  std::string key{};  ///< The field of a /get-values. It is only read.
};
std::string write_statement(const Statement& statement);
/// `decode` reads each tagged parameter.
Statement read_statement(std::string_view text, Value (*decode)(std::string_view));

/// The hive's cells, which a reply starts with when the client's copy is out of date.
struct Descriptor {
  struct Version {
    std::int64_t major = -1;
    std::int64_t minor = 0;
    friend auto operator<=>(const Version&, const Version&) = default;
  };
  struct Cell {
    CellId id = 0;
    std::string address;  ///< `HOST` or `HOST:PORT`.
    std::uint64_t used_capacity = 0;
    std::uint64_t total_capacity = 0;
  };
  Version version;
  std::vector<Cell> cells;  ///< In order of id.
};
std::string write_descriptor(const Descriptor& descriptor);
Descriptor read_descriptor(std::string_view text);

}  // namespace st5800::detail::wire
