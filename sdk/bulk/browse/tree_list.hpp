#pragma once

#include "sdk/bulk/browse/layout.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/run/database.hpp"

#include <functional>
#include <optional>

namespace st5800::bulk {

/// The last part of the name that a record's file has by itself. It is never empty.
std::string own_name(const Record& record, const FileFields& file_fields);
/// As TreeEntry has it.
Timestamp mtime_of(const Record& record, const FileFields& file_fields);

/// A part of a FileTree, read from its hive and kept on disk.
class TreeList {
 public:
  enum class Depth {
    one,
    all,
    all_and_pathless,  ///< Records with no path are put at the top, by own_name().
  };

  TreeList(const Client& client, const FileTree& tree, const Context& context);

  const Listed& listed() const noexcept { return listed_; }

  /// Reads the folder that has this path, or else the file. These throw `incomplete` if they
  /// cannot be sure, and this one not_found if there is neither.
  void read(std::string_view path, Depth depth);
  /// Each says whether there is such a thing.
  bool read_folder(std::string_view path);
  bool read_file(std::string_view path);
  [[noreturn]] void throw_not_found(std::string_view path) const;

  /// In order of name.
  void each(const std::function<void(const TreeEntry&)>& visit) const;
  /// Only the files, with their items. Of those that share a name, the one with the best claim to
  /// it is first.
  void each_file(const std::function<void(const TreeEntry&, const ObjectId& item)>& visit) const;

 private:
  bool read_first(std::string_view path, std::initializer_list<bool> as_folder, Depth depth);
  bool read(const Wanted& wanted, Depth depth);
  bool read_entries(const Wanted& wanted, const Condition& candidates, Depth depth);
  void read_rows(const Query& query, bool current, const std::function<void(const Row&)>& visit);
  bool note_blanks(const Condition& scope);
  Record record_of(const Row& row, const Query& query);
  void note_newest(const Condition& scope);
  bool is_displaced(const Record& record);
  void add(const Record& record, const View::Location& location, const Wanted& wanted, Depth depth);

  Client client_;
  std::optional<Query> query_;
  Context context_;
  Schema schema_;
  Layout layout_;
  Inventory inventory_;
  Listed listed_;
  Database database_;
  Statement add_;
  Statement find_newer_;
  Statement find_exact_;
  std::string last_folder_;
};

}  // namespace st5800::bulk
