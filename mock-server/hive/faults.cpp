#include "mock-server/hive/faults.hpp"

#include "sdk/support/errors.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

Stage stage_of(Effect effect) {
  switch (effect) {
    case Effect::refuse:
    case Effect::vanish:
    case Effect::not_ready:
    case Effect::foreign_reply:
    case Effect::error:
    case Effect::silence:
    case Effect::delay:
      return Stage::arrival;
    case Effect::reset_upload:
    case Effect::close_upload:
    case Effect::flip_upload:
      return Stage::upload;
    case Effect::skip_index:
    case Effect::rebuild_index:
      return Stage::index;
    case Effect::error_after:
    case Effect::lose_reply:
      return Stage::done;
    default:
      return Stage::reply;
  }
}

bool applies(Effect effect, Operation operation) {
  const bool stores = operation == Operation::store || operation == Operation::store_metadata;
  switch (effect) {
    case Effect::reset_upload:
    case Effect::close_upload:
      return stores;
    case Effect::flip_upload:
      return operation == Operation::store;
    case Effect::skip_index:
      return stores || operation == Operation::check_indexed;
    case Effect::rebuild_index:
      return operation == Operation::query;
    default:
      return true;
  }
}

/// The first offset at which `effect` can no longer fire on `operation`, if there is one.
std::optional<std::uint64_t> end_of_offsets(Effect effect, Operation operation) {
  if (stage_of(effect) == Stage::upload && operation == Operation::store_metadata) {
    return max_document + 1;
  }
  // The other effects on a reply act at its end if it is shorter than their offset.
  if (effect != Effect::flip_reply && effect != Effect::short_reply &&
      effect != Effect::trickle_reply) {
    return std::nullopt;
  }
  if (operation == Operation::remove) return 0;
  if (operation == Operation::check_indexed) return sizeof(std::int32_t);
  if (operation == Operation::date) return sizeof(std::int64_t);
  return std::nullopt;
}

bool ends_request(Effect effect) {
  return effect != Effect::delay && effect != Effect::flip_upload && effect != Effect::flip_reply &&
         effect != Effect::trickle_reply;
}

bool matches(const Fault& fault, const Target& target) {
  return applies(fault.effect, target.operation) &&
         fault.operation.value_or(target.operation) == target.operation &&
         fault.cell.value_or(target.cell) == target.cell &&
         fault.node.value_or(target.node) == target.node;
}

int most_firings(const Fault& fault) {
  if (closes_port(fault.effect)) return 1;
  return fault.count.value_or(fault.duration || fault.probability ? Fault::always : 1);
}

bool waits_for_request(const Fault& fault) {
  return !closes_port(fault.effect) || fault.operation || fault.skip > 0 || fault.probability;
}

/// Whether `earlier`, from now until the faults are cleared, ends every request before `later` can
/// act on it.
bool hides(const Fault& earlier, const Fault& later) {
  const bool endless = (closes_port(earlier.effect) || earlier.count == Fault::always) &&
                       !earlier.duration && earlier.skip == 0 &&
                       earlier.probability.value_or(1) == 1;
  const Stage stage = stage_of(earlier.effect);
  const bool always_reached = stage == Stage::arrival || stage == Stage::done;
  const bool first =
      std::pair{stage, earlier.offset} <= std::pair{stage_of(later.effect), later.offset};
  const auto covers = [](const auto& wide, const auto& narrow) { return !wide || wide == narrow; };
  return endless && always_reached && first && ends_request(earlier.effect) &&
         covers(earlier.operation, later.operation) && covers(earlier.cell, later.cell) &&
         covers(earlier.node, later.node);
}

void validate(const Fault& fault, int nodes) {
  constexpr std::chrono::milliseconds longest = std::chrono::years{100};
  const auto require = [&](bool holds, std::string_view rule) {
    if (holds) return;
    detail::refuse("cannot inject the fault {}: {}", to_string(fault.effect), rule);
  };
  if (fault.operation) {
    require(applies(fault.effect, *fault.operation),
            fmt::format("it does not apply to the operation {}", to_string(*fault.operation)));
    const auto end = end_of_offsets(fault.effect, *fault.operation);
    require(!end || fault.offset < *end, fmt::format("the operation {} has no byte at offset {}",
                                                     to_string(*fault.operation), fault.offset));
  }
  require(!fault.node || (*fault.node >= 0 && *fault.node < nodes),
          fmt::format("node must be from 0 to {}", nodes - 1));
  require(!fault.node || !closes_port(fault.effect),
          "it closes the port of a whole cell; to lose one node, stop that node");
  require(fault.cell || fault.effect != Effect::vanish, "name the cell that is to vanish");
  require(fault.skip >= 0, "skip cannot be negative");
  require(fault.count.value_or(1) > 0, "count must be at least 1");
  require(fault.duration.value_or(longest).count() != 0, "with a duration of 0 it is already over");
  const bool waits = fault.effect == Effect::delay || fault.effect == Effect::trickle_reply;
  require(fault.delay.count() != 0 || !waits, "give it a delay");
  for (const auto time : {fault.delay, fault.duration.value_or(fault.delay)}) {
    require(time.count() >= 0 && time <= longest, "a duration or delay must be 0 to 100 years");
  }
  const double probability = fault.probability.value_or(1);
  require(probability > 0 && probability <= 1, "probability must be above 0, and at most 1");
  const int lowest = fault.effect == Effect::foreign_reply ? 200 : 400;
  const int status = fault.status.value_or(lowest);
  require(status >= lowest && status <= 599, fmt::format("status must be from {} to 599", lowest));
  if (fault.retry_after) {
    require(fault.effect == Effect::not_ready || fault.effect == Effect::error ||
                fault.effect == Effect::error_after || fault.effect == Effect::foreign_reply,
            "only not_ready, error, error_after and foreign_reply send retry_after");
    require(fault.retry_after->count() >= 0, "retry_after cannot be negative");
  }
}

}  // namespace

Faults::Faults(const Options& options)
    : clock_{options.clock}, nodes_{options.nodes}, random_{options.seed.value_or(1)} {}

FaultId Faults::add(const Fault& fault) {
  validate(fault, nodes_);
  const std::scoped_lock lock{mutex_};
  if (waits_for_request(fault)) require_unhidden(fault);
  const std::size_t index = entries_.size();
  Entry& entry = entries_.emplace_back(Entry{.fault = fault, .end = {}});
  if (fault.duration) entry.end = clock_->now() + *fault.duration;

  if (!waits_for_request(fault)) {
    entry.fired = 1;
    refusals_.push_back(index);
  } else {
    const auto offset = [&](std::size_t other) { return entries_[other].fault.offset; };
    live_.insert(std::ranges::upper_bound(live_, fault.offset, {}, offset), index);
  }
  return static_cast<FaultId>(index + 1);
}

void Faults::require_unhidden(const Fault& fault) const {
  for (const auto* indexes : {&live_, &refusals_}) {
    for (const std::size_t index : *indexes) {
      if (!hides(entries_[index].fault, fault)) continue;
      detail::refuse(
          "cannot inject the fault {}: fault {} ({}) ends every such request first, and has no "
          "end; clear the faults, or give that one a count or a duration",
          to_string(fault.effect), index + 1, to_string(entries_[index].fault.effect));
    }
  }
}

void Faults::clear() {
  const std::scoped_lock lock{mutex_};
  live_.clear();
  refusals_.clear();
}

int Faults::fired(FaultId id) const {
  const std::scoped_lock lock{mutex_};
  if (id < 1 || std::cmp_greater(id, entries_.size())) detail::refuse("there is no fault {}", id);
  return entries_[id - 1].fired;
}

std::vector<int> Faults::all_fired() const {
  const std::scoped_lock lock{mutex_};
  std::vector<int> counts(entries_.size());
  std::ranges::transform(entries_, counts.begin(), &Entry::fired);
  return counts;
}

bool Faults::current(const Entry& entry) const { return !entry.end || clock_->now() < *entry.end; }

bool Faults::triggers(Entry& entry) {
  if (entry.fault.skip > 0) {
    --entry.fault.skip;
    return false;
  }
  return !entry.fault.probability || std::bernoulli_distribution{*entry.fault.probability}(random_);
}

std::vector<Fault> Faults::fire(Stage stage, const Target& target,
                                const std::function<bool(const Fault&)>& within) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(live_, [&](std::size_t index) {
    return !current(entries_[index]) ||
           entries_[index].fired >= most_firings(entries_[index].fault);
  });
  std::erase_if(refusals_, [&](std::size_t index) { return !current(entries_[index]); });

  std::vector<Fault> fired;
  for (const std::size_t index : live_) {
    Entry& entry = entries_[index];
    const Fault& fault = entry.fault;
    if (stage_of(fault.effect) != stage || !matches(fault, target)) continue;
    if ((within && !within(fault)) || !triggers(entry)) continue;
    ++entry.fired;
    fired.push_back(fault);
    if (closes_port(fault.effect)) refusals_.push_back(index);
    if (ends_request(fault.effect)) break;
  }
  return fired;
}

bool Faults::refusing(CellId cell) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(refusals_, [&](std::size_t index) {
    return entries_[index].fault.cell.value_or(cell) == cell && current(entries_[index]);
  });
}

bool Faults::vanished(CellId cell) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(refusals_, [&](std::size_t index) {
    const Entry& entry = entries_[index];
    return entry.fault.effect == Effect::vanish && entry.fault.cell == cell && current(entry);
  });
}

}  // namespace st5800::mock
