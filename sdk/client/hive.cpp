#include "sdk/client/hive.hpp"

#include "sdk/wire/requests.hpp"
#include "sdk/wire/values.hpp"

#include <st5800/error.hpp>

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::detail::client {
namespace {

using transport::Address;

/// From 0 to 1. A cell that gives no capacity counts as empty.
double free_share(const HiveView::Cell& cell) {
  if (cell.total_capacity == 0) return 1;
  const std::uint64_t used = std::min(cell.used_capacity, cell.total_capacity);
  return 1 - static_cast<double>(used) / static_cast<double>(cell.total_capacity);
}

/// Draws two cells. Each point of lead in free space adds a point to the emptier one's chance, so
/// cells even out without every client turning to the same one.
CellId draw(std::vector<const HiveView::Cell*> cells, policy::Random& random) {
  const auto take = [&] {
    const auto index =
        static_cast<std::size_t>(random.uniform() * static_cast<double>(cells.size()));
    std::swap(cells[index], cells.back());
    const HiveView::Cell* taken = cells.back();
    cells.pop_back();
    return taken;
  };
  const HiveView::Cell* first = take();
  if (cells.empty()) return first->id;
  const HiveView::Cell* second = take();
  return random.uniform() < 0.5 + free_share(*first) - free_share(*second) ? first->id : second->id;
}

}  // namespace

const HiveView::Cell* HiveView::find(CellId id) const {
  const auto found = std::ranges::find(cells, id, &Cell::id);
  return found == cells.end() ? nullptr : &*found;
}

Hive::Hive(std::string_view address, const ClientOptions& options)
    : options_{options},
      entry_address_{Address::parse(address)},
      entry_{std::make_shared<Route>(entry_address_, options)},
      view_{std::make_shared<HiveView>(HiveView{{}, wire::version_header({}), {}})} {
  for (const auto& [given, wanted] : options.address_map) {
    address_map_.emplace(Address::parse(given).authority,
                         Address::parse(wanted, entry_address_.tls));
  }
}

std::shared_ptr<const HiveView> Hive::view() const {
  const std::lock_guard lock{mutex_};
  return view_;
}

void Hive::update(const wire::Descriptor& descriptor, std::uint64_t request, bool asked_for) {
  auto view = std::make_shared<HiveView>();
  view->version = descriptor.version;
  view->version_header = wire::version_header(descriptor.version);
  // A lone cell is reached as the application said, so that tunnels and proxies work. The last
  // cell of a hive need not be the one at that address.
  if (descriptor.cells.size() > 1) has_had_several_ = true;
  const bool alone = !has_had_several_;
  std::set<CellId> ids;
  for (const wire::Descriptor::Cell& cell : descriptor.cells) {
    view->cells.push_back(
        {cell, alone ? entry_ : std::make_shared<const Route>(address_of(cell), options_)});
    ids.insert(cell.id);
  }
  std::shared_ptr<const HiveView> replaced = std::move(view);
  const std::lock_guard lock{mutex_};
  known_.merge(ids);
  if (descriptor.version == view_->version) {
    if (request < view_request_) return;
  } else {
    // Requests that overlap can be answered in either order.
    if (descriptor.version < view_->version && !(asked_for && request > begun_before_)) return;
    begun_before_ = requests_;
  }
  view_.swap(replaced);
  view_request_ = std::max(view_request_, request);
}

void Hive::expect(const std::set<CellId>& cells) {
  const std::lock_guard lock{mutex_};
  known_.insert(cells.begin(), cells.end());
}

std::set<CellId> Hive::known() const {
  const std::lock_guard lock{mutex_};
  std::set<CellId> cells = known_;
  for (const CellId gone : options_.gone_cells) cells.erase(gone);
  return cells;
}

std::set<CellId> Hive::known_except(const std::set<CellId>& done) const {
  std::set<CellId> cells = known();
  for (const CellId cell : done) cells.erase(cell);
  return cells;
}

std::set<CellId> Hive::missing() const {
  std::set<CellId> cells = known();
  const auto now = view();
  for (const HiveView::Cell& cell : now->cells) cells.erase(cell.id);
  return cells;
}

Address Hive::address_of(const wire::Descriptor::Cell& cell) const {
  try {
    const auto mapped = address_map_.find(Address::parse(cell.address).authority);
    if (mapped != address_map_.end()) return mapped->second;
    return {entry_address_.tls, Address::parse(cell.address, entry_address_.tls).authority};
  } catch (const Error& error) {
    throw wire::Malformed{error.what()};
  }
}

std::optional<CellId> Hive::first_except(const std::set<CellId>& done) const {
  const auto now = view();
  for (const HiveView::Cell& cell : now->cells) {
    if (!done.contains(cell.id)) return cell.id;
  }
  return std::nullopt;
}

std::optional<CellId> Hive::choose(const std::set<CellId>& excluded, policy::Random& random) const {
  const Clock::TimePoint now = options_.clock->now();
  const std::lock_guard lock{mutex_};
  std::vector<const HiveView::Cell*> preferred;
  std::vector<const HiveView::Cell*> others;
  for (const HiveView::Cell& cell : view_->cells) {
    if (excluded.contains(cell.id)) continue;
    const auto avoided = avoided_until_.find(cell.id);
    const bool avoid = avoided != avoided_until_.end() && now < avoided->second;
    (avoid || free_share(cell) == 0 ? others : preferred).push_back(&cell);
  }
  if (preferred.empty() && others.empty()) return std::nullopt;
  return draw(std::move(preferred.empty() ? others : preferred), random);
}

void Hive::avoid(CellId cell, Clock::Duration duration) {
  const Clock::TimePoint until = options_.clock->now() + duration;
  const std::lock_guard lock{mutex_};
  avoided_until_[cell] = until;
}

std::string describe_missing(const std::set<CellId>& cells) {
  const bool one = cells.size() == 1;
  return fmt::format(
      "the hive no longer lists cell{} {}, which may be disabled or switched off; bring {} back, "
      "or declare {} gone for good",
      one ? "" : "s", fmt::join(cells, ", "), one ? "it" : "them", one ? "it" : "them");
}

}  // namespace st5800::detail::client
