#pragma once

#include <st5800/mock.hpp>

#include <array>
#include <functional>
#include <mutex>
#include <random>
#include <vector>

namespace st5800::mock {

/// Indexed by enumerator.
inline constexpr std::array<std::string_view, 9> operation_names{
    "schema", "date",          "store", "store_metadata", "retrieve", "retrieve_metadata",
    "remove", "check_indexed", "query"};
inline constexpr std::array<std::string_view, 20> effect_names{
    "refuse",          "not_ready",     "error",         "error_after",   "reset_upload",
    "close_upload",    "flip_upload",   "lose_reply",    "cut_reply",     "short_reply",
    "fail_in_trailer", "flip_reply",    "stall_reply",   "silence",       "delay",
    "skip_index",      "rebuild_index", "foreign_reply", "trickle_reply", "vanish"};

/// The most that a metadata document, statement or cookie may take.
inline constexpr std::size_t max_document = std::size_t{16} << 20;

/// The moment in a request at which an effect acts.
enum class Stage { arrival, upload, index, done, reply };

inline bool closes_port(Effect effect) {
  return effect == Effect::refuse || effect == Effect::vanish;
}

/// The request that a fault may apply to.
struct Target {
  Operation operation{};
  CellId cell = 0;
  int node = 0;
};

/// The faults of a hive. Thread-safe.
class Faults {
 public:
  explicit Faults(const Options& options);

  /// Throws invalid_argument for a fault that could never fire.
  FaultId add(const Fault& fault);
  void clear();
  /// Throws invalid_argument for an unknown id.
  int fired(FaultId id) const;
  /// Element i is for the fault with id i + 1.
  std::vector<int> all_fired() const;

  /// Fires the faults of `stage` that match, in order of offset, up to the first that ends the
  /// request. `within` says whether the request has just reached a fault's offset.
  std::vector<Fault> fire(Stage stage, const Target& target,
                          const std::function<bool(const Fault&)>& within = {});

  /// Whether a cell's port should be closed now.
  bool refusing(CellId cell) const;
  /// Whether a cell should be left out of the descriptor now.
  bool vanished(CellId cell) const;

 private:
  struct Entry {
    Fault fault;
    std::optional<Clock::TimePoint> end;
    int fired = 0;
  };

  bool current(const Entry& entry) const;
  void require_unhidden(const Fault& fault) const;
  bool triggers(Entry& entry);

  const std::shared_ptr<Clock> clock_;
  const int nodes_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> live_;  // The entries that may yet fire, in order of offset.
  std::vector<std::size_t> refusals_;
  std::mt19937_64 random_;
};

}  // namespace st5800::mock
