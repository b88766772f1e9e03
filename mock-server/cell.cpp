#include <st5800/mock.hpp>

#include "mock-server/server.hpp"
#include "mock-server/simulated_clock.hpp"

#include <algorithm>

namespace st5800::mock {

struct Cell::Impl {
  explicit Impl(Options&& options)
      : server{options,
               {},
               !options.data.empty(),
               [](const Options& given, Service& /*service*/) { return storage_for(given); }},
        simulated{dynamic_cast<SimulatedClock*>(hive.options().clock.get())} {
    if (simulated == nullptr) return;
    // A port must be open again by the time that a client wakes from its back-off.
    const std::scoped_lock lock{simulated->impl_->mutex};
    simulated->impl_->watchers[this] = [this] { hive.update_ports(); };
  }

  ~Impl() {
    if (simulated == nullptr) return;
    const std::scoped_lock lock{simulated->impl_->mutex};
    simulated->impl_->watchers.erase(this);
  }

  Server server;
  Hive& hive = server.hive();
  SimulatedClock* const simulated;
};

Cell::Cell(Options options) : impl_{std::make_unique<Impl>(std::move(options))} {}

Cell::~Cell() = default;

std::string Cell::address(std::optional<CellId> cell) const {
  return to_string(impl_->hive.member(cell).balancer.endpoint());
}

std::vector<CellId> Cell::cells() const {
  std::vector<CellId> ids;
  for (const Member* member : impl_->hive.members()) ids.push_back(member->id);
  std::ranges::sort(ids);
  return ids;
}

FaultId Cell::inject(const Fault& fault) { return impl_->hive.inject(fault); }

int Cell::fired(FaultId fault) const { return impl_->hive.faults().fired(fault); }

void Cell::clear_faults() { impl_->hive.clear_faults(); }

void Cell::stop_node(int node, std::optional<CellId> cell) {
  impl_->hive.set_node(node, cell, false);
}

void Cell::start_node(int node, std::optional<CellId> cell) {
  impl_->hive.set_node(node, cell, true);
}

CellId Cell::add_cell() { return impl_->hive.add_cell(); }

void Cell::set_capacity(CellId cell, std::uint64_t bytes) { impl_->hive.set_capacity(cell, bytes); }

void Cell::set_clock_offset(CellId cell, std::chrono::milliseconds offset) {
  impl_->hive.set_clock_offset(cell, offset);
}

void Cell::extend_schema(std::string_view xml) { impl_->hive.extend_schema(xml); }

std::vector<ObjectId> Cell::records() const {
  std::vector<ObjectId> all;
  for (Member* member : impl_->hive.members()) {
    member->archive->each_record([&](const SystemRecord& record) { all.push_back(record.id); });
  }
  std::ranges::sort(all);
  return all;
}

void Cell::corrupt(const ObjectId& id, std::uint64_t offset) {
  impl_->hive.member(id.cell()).archive->corrupt(id, offset);
}

void Cell::rewrite_record(const ObjectId& id, std::string_view document) {
  impl_->hive.member(id.cell()).archive->rewrite_record(id, document);
}

Counters Cell::counters() const { return impl_->hive.monitor().counters(); }

void Cell::reset_counters() { impl_->hive.monitor().reset(); }

}  // namespace st5800::mock
