#pragma once

#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/run/database.hpp"

#include <chrono>
#include <functional>

namespace st5800::bulk {

/// Which objects a run of verify reads, and in what order.
class Rota {
 public:
  struct Turn {
    ObjectId id{};
    std::uint64_t size = 0;
    bool is_listed = true;  ///< Otherwise only a bag tells of it, and it need not exist.
  };

  /// Refuses options that contradict each other. The time limit runs from now.
  explicit Rota(const VerifyOptions& options);

  /// Whether it may leave objects unread.
  bool is_rolling() const noexcept;

  void add(const Turn& turn, Timestamp created);
  bool has(const ObjectId& id);
  /// Leaves out what is not due or does not fit, and what `is_done` says so of. That may be empty.
  void plan(const Catalogue& catalogue, const std::function<bool(const Catalogued&)>& is_done);
  Amount planned() const;
  /// Until `visit` returns false.
  void each_planned(const std::function<bool(const Turn&)>& visit) const;
  /// Thread-safe.
  bool is_out_of_time() const;

  void note_read(const ObjectId& id);
  /// Those that were due and were not read, and whose last check was not good.
  void each_unread_fault(const std::function<void(const ObjectId&)>& visit) const;
  void sum_up(Verification& result) const;

 private:
  Amount amount(std::string_view condition) const;

  const VerifyOptions& options_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  Database database_;
  Statement add_;
  Statement find_;
  Statement set_state_;
};

}  // namespace st5800::bulk
