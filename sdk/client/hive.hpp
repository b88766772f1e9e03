#pragma once

#include <st5800/options.hpp>

#include "sdk/policy/retry_schedule.hpp"
#include "sdk/support/threads/fork_guard.hpp"
#include "sdk/transport/address.hpp"
#include "sdk/transport/connection_pool.hpp"
#include "sdk/wire/documents.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace st5800::detail::client {

/// The way to one cell.
struct Route {
  Route(const transport::Address& to, const ClientOptions& options)
      : url{to.url()}, pool{to.authority, {options.nodes, options.requests_per_node}} {}

  std::string url;
  transport::PoolHandle pool;
};

/// The hive as one descriptor describes it.
struct HiveView {
  struct Cell : wire::Descriptor::Cell {
    std::shared_ptr<const Route> route;
  };

  wire::Descriptor::Version version;
  std::string version_header;
  std::vector<Cell> cells;  ///< In order of id. Empty until a descriptor has arrived.

  /// Null if the hive has no such cell.
  const Cell* find(CellId id) const;
};

/// Which cells there are, how to reach them, and where to store next. Thread-safe.
class Hive {
 public:
  /// Throws invalid_argument for a bad address. `options` must outlive the hive.
  Hive(std::string_view address, const ClientOptions& options);

  /// The address that the application gave.
  const Route& entry() const noexcept { return *entry_; }

  std::shared_ptr<const HiveView> view() const;

  /// Gives each request a higher number than all before it.
  std::uint64_t number_request() noexcept { return ++requests_; }

  /// Takes a descriptor with a higher version than the one held. A hive that restarts counts its
  /// minor versions anew, so it also takes a lower one that was `asked_for` by a `request` that
  /// began after the held version came. Of two with one version, it keeps the later request's.
  /// Throws wire::Malformed for a bad address.
  void update(const wire::Descriptor& descriptor, std::uint64_t request, bool asked_for);

  /// Adds to known(), which also has every cell of every descriptor so far.
  void expect(const std::set<CellId>& cells);
  /// Without those that the application says are gone.
  std::set<CellId> known() const;
  std::set<CellId> known_except(const std::set<CellId>& done) const;
  /// The known cells that view() lacks.
  std::set<CellId> missing() const;

  /// The lowest cell that the hive has now, apart from `done`. For visiting every cell, including
  /// any that joins meanwhile.
  std::optional<CellId> first_except(const std::set<CellId>& done) const;

  /// A cell for a new object, favouring free space. Nothing if all are `excluded`.
  std::optional<CellId> choose(const std::set<CellId>& excluded, policy::Random& random) const;

  /// Makes a cell the last resort of choose() for a while.
  void avoid(CellId cell, Clock::Duration duration);

 private:
  transport::Address address_of(const wire::Descriptor::Cell& cell) const;

  const ClientOptions& options_;
  transport::Address entry_address_;
  std::map<std::string, transport::Address> address_map_;
  std::shared_ptr<const Route> entry_;

  mutable ForkSafeMutex mutex_;
  std::shared_ptr<const HiveView> view_;
  std::uint64_t view_request_ = 0;  // The latest whose descriptor was taken.
  std::uint64_t begun_before_ = 0;  // The latest that had begun when this version came.
  std::set<CellId> known_;
  std::map<CellId, Clock::TimePoint> avoided_until_;
  std::atomic<bool> has_had_several_ = false;
  std::atomic<std::uint64_t> requests_ = 0;
};

/// Says that these cells have vanished, and what the user can do.
std::string describe_missing(const std::set<CellId>& cells);

}  // namespace st5800::detail::client
