#pragma once

#include <st5800/client.hpp>
#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <optional>
#include <set>
#include <string>

namespace st5800::bulk {

/// How far a run's list of a hive's objects can be trusted. Only queries can list a hive, and they
/// miss what is not indexed.
///
/// Runs remember the cells of each hive in state_directory(), and in their journals and bags. One
/// that the hive no longer lists is missing until it returns or is among ClientOptions::gone_cells.
struct ST5800_API Coverage {
  /// When the run began, by the cell's clock. Unset if it listed nothing, as in an ingest.
  std::optional<Timestamp> began{};
  /// The listed cells vouch that no object stored before this was missed.
  std::optional<Timestamp> integrity_time{};
  /// False if the list may lack objects of any age: a cell vouches for nothing, or is missing.
  bool index_complete = true;
  std::set<CellId> cells{};  ///< Those that were listed.
  std::set<CellId> missing_cells{};
  /// Why the answer is incomplete and what to do about it, in words for the user. Empty if it is
  /// not. A late index alone is no shortfall, unless the run was given an `until`.
  std::string shortfall{};
  /// Why the hive's cells could not be recorded in state_directory(). Empty if they were.
  std::string unrecorded{};

  /// The integrity time, if the list is complete only up to it. Unset if it had reached the start
  /// of the run, or if `index_complete` is false.
  std::optional<Timestamp> complete_until() const;
  /// That in words, such as "until 2008-06-10T17:26:59.000Z, 3 hours before the run began".
  /// Empty if it is unset.
  std::string caveat() const;
};

/// Does for any client what a run does for its own: has it expect the cells that this machine has
/// seen in its hive, and records those that the client's last reply told of. It asks the hive
/// before it calls a cell missing. The result has only `missing_cells` and `unrecorded`.
ST5800_API Coverage remember_cells(const Client& client, const Context& context = {});
/// The same, but even a new client makes no request if this machine remembers no hive.
ST5800_API void recall_cells(const Client& client, const Context& context = {});
/// remember_cells() for a hive that another is about to adopt. Both will have the same records, so
/// this one is recorded with some of those, and is not later taken to lack the other's cells.
ST5800_API void remember_original(const Client& client, const Context& context = {});

}  // namespace st5800::bulk
