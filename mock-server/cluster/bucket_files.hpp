#pragma once

#include <st5800/record.hpp>

#include <optional>
#include <string>
#include <string_view>

/// What a bucket holds, and under which keys. docs/cluster-storage.md describes it for its owners.
namespace st5800::mock {

/// Has the database's epoch, as a decimal number.
inline constexpr std::string_view epoch_key = "epoch";

/// Names the file of a record, or with no `record` that of bare data.
struct FileName {
  ObjectId data;
  std::optional<ObjectId> record{};
  /// 0, unless the record is adopted. Then its id is not new, and this keeps its key from being
  /// used twice.
  std::int64_t nonce = 0;
};

std::string data_key(const ObjectId& data);
std::string file_key(const FileName& name);
/// An empty object, which says that a record was deleted.
struct Tombstone {
  ObjectId record;
  std::int64_t nonce = 0;
};
std::string tombstone_key(const Tombstone& tombstone);

/// Each gives nothing for a key of another kind.
std::optional<ObjectId> read_data_key(std::string_view key);
std::optional<FileName> read_file_key(std::string_view key);
std::optional<Tombstone> read_tombstone_key(std::string_view key);

/// All that the database has of a record, or of bare data.
struct RecordFile {
  FileName name;
  SystemRecord system;
  std::string document{};
  Metadata fields{};  ///< For the index.
};

std::string write_record_file(const RecordFile& file);
/// Throws integrity if it is damaged or is not the file of that name, and invalid_argument if it
/// has a newer format.
RecordFile read_record_file(const FileName& name, std::string_view text);

}  // namespace st5800::mock
