#pragma once

#include <st5800/record.hpp>

#include "mock-server/store/local/shared_database.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace st5800::mock {

struct DataRow {
  ObjectId id;
  std::uint64_t size = 0;
  Sha1 sha1{};
  std::int64_t records = 0;  ///< How many share it.
  std::int64_t blob = 0;     ///< 0 if it has a file.
};

struct RecordRow {
  SystemRecord system;
  DataRow data;
  std::int64_t blob = 0;  ///< Its document.
};

/// The SQL tables of one cell's records and data. Use it from one thread at a time.
class Tables {
 public:
  /// Creates those that `database` lacks.
  explicit Tables(const sqlite::Database& database);

  std::int64_t add_blob(std::string_view bytes);
  std::string blob(std::int64_t number);
  void replace_blob(std::int64_t number, std::string_view bytes);

  void put_data(const DataRow& data);
  std::optional<DataRow> find_data(const ObjectId& id);
  /// `id` names a record or data. Throws not_found.
  DataRow data_behind(const ObjectId& id);
  void remove_data(const DataRow& data);

  void add_record(const RecordRow& record);
  /// Throws not_found.
  RecordRow record(const ObjectId& id);
  void remove_record(const ObjectId& id);
  /// In order.
  std::vector<SystemRecord> records_after(const ObjectId& id, int most);

  /// The next two need it. Only a directory that has adopted records has a ledger.
  void keep_ledger() const;
  void add_to_ledger(const ObjectId& id);
  bool is_in_ledger(const ObjectId& id);

  void mark_unindexed(const SystemRecord& record);
  void clear_unindexed(const ObjectId& id);
  bool is_unindexed(const ObjectId& id);
  std::vector<ObjectId> unindexed();
  std::optional<Timestamp> oldest_unindexed();

  std::uint64_t total_size();
  /// 1970 if there is none.
  Timestamp newest_record();

  /// How many seeded runs have stored something.
  std::int64_t runs();
  void set_runs(std::int64_t runs) const;

 private:
  /// Prepared once. `text` must be a literal.
  sqlite::Statement& sql(const char* text, const auto&... values);

  const sqlite::Database& database_;
  std::map<const char*, sqlite::Statement> statements_;
};

}  // namespace st5800::mock
