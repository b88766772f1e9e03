#pragma once

#include <st5800/client.hpp>

#include "sdk/bulk/files/json.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace st5800::bulk {

/// What an earlier run knew of a hive. A hive has no name, its cells have the same numbers as any
/// other's, and its address can pass to another. So it is known by some of its records, or, since
/// those may have vanished or been deleted, by having fewer cells at the same addresses.
struct KnownHive {
  struct Cell {
    std::string address{};  ///< Its own. Empty if only its objects' ids tell of it.
    std::vector<ObjectId> samples{};
  };

  std::string first_address{};  ///< The URL of its first cell, when it was first seen.
  std::map<CellId, Cell> cells{};
  std::set<CellId> gone{};  ///< On the user's word.

  /// Notes the object's cell, and keeps the first few of each as samples.
  void add(const ObjectId& id);
};

Json write_hive(const KnownHive& hive);
KnownHive read_hive(const Json& json);

/// Keeps track of a hive's cells from run to run, since a hive leaves out a disabled cell as if it
/// had never been. Only the const calls may be made from other threads.
class HiveMemory {
 public:
  /// Recalls the hive from the state directory.
  HiveMemory(const Client& client, Context context);

  /// It names default journals, so it stays the same when a cell vanishes.
  const std::string& first_address() const noexcept { return known_.first_address; }

  bool has(CellId cell) const { return present_.contains(cell); }
  /// Whether it has one cell, and is not known to have had others.
  bool is_lone() const { return present_.size() == 1 && known_.cells.empty(); }
  /// As of the last refresh().
  const std::set<CellId>& missing() const noexcept { return missing_; }

  /// What the samples of an earlier hive say about its being this one, from worst to best.
  enum class Evidence { against, none, proof };
  Evidence evidence_for(const KnownHive& earlier) const;
  bool has_same_addresses(const KnownHive& earlier) const;
  /// Whether to treat what was done in `earlier` as done in this hive.
  bool recognises(const KnownHive& earlier) const;
  /// Tells the client of the cells of `earlier`, which is this hive. True if one is news.
  bool expect(const KnownHive& earlier);
  /// The same if `earlier` had more cells and may be this hive. Samples that are not found do not
  /// rule that out, since they may have been deleted.
  void expect_if_it_may_be(const KnownHive& earlier);

  /// Takes note of the cells that the hive had at the client's last reply. It asks again before it
  /// calls one missing.
  void refresh();
  /// Notes an object of the hive. True if its cell is a new one.
  bool add(const ObjectId& id);
  /// Writes what is known to the state directory, and returns it for a journal or bag to keep.
  const KnownHive& save(bool even_if_lone = false);
  /// Why the state directory could not be read or written. Empty if it could.
  const std::string& fault() const noexcept { return fault_; }

 private:
  void list_cells(const std::vector<CellStatus>& cells);
  void recall();
  void write() const;
  bool has_lost_a_cell(const KnownHive& earlier) const;

  Client client_;
  Context context_;
  std::string first_address_;              // Now.
  std::map<CellId, std::string> present_;  // With their own addresses.
  std::set<CellId> missing_;
  std::set<CellId> newly_gone_;
  std::set<CellId> returned_;  // Were gone, and then seen. They may be missing again by now.
  std::string file_name_;      // In the state directory.
  std::string fault_;
  KnownHive known_;
  KnownHive seen_;  // In this run.
};

}  // namespace st5800::bulk
