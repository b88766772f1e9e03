#include "mock-server/hive/hive.hpp"

#include "mock-server/net/origin.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

constexpr CellId last_cell_id = 127;
constexpr int last_port = 65535;
/// What a cell without a limit reports. Clients weigh cells by the share that is free.
constexpr std::uint64_t nominal_capacity = std::uint64_t{1} << 50;

void require(std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  detail::refuse("the mock's {} must be from {} to {}, not {}", name, least, most, value);
}

wire::Descriptor::Cell describe(const Member& member) {
  const auto [used, capacity] = member.archive->usage();
  // A total of 0 would mean "unknown", so a cell with no room at all is 1 byte and full.
  const std::uint64_t total =
      std::clamp<std::uint64_t>(capacity.value_or(nominal_capacity), 1, nominal_capacity);
  return {.id = member.id,
          .address = member.address,
          .used_capacity = capacity == 0 ? total : std::min(used, total),
          .total_capacity = total};
}

CellId add_next_cell(Manifest& manifest) {
  const CellId cell = std::ranges::max(manifest.cells) + 1;
  if (cell > last_cell_id) detail::refuse("cannot open cell {}: ids end at {}", cell, last_cell_id);
  return manifest.cells.emplace_back(cell);
}

}  // namespace

Options checked(Options options) {
  constexpr std::chrono::milliseconds longest = std::chrono::years{100};
  require("cells", options.cells, 1, last_cell_id);
  require("port", options.port, 0, last_port + 1 - options.cells);
  require("nodes", options.nodes, 1, 128);
  require("threads per node", options.threads_per_node.value_or(1), 1, 1'000'000);
  if (options.node_rate == 0U) detail::refuse("the rate of a node must be 1 or more, not 0");
  require("index lag in ms", options.index_lag.count(), 0, longest.count());
  require("overload timeout in ms", options.overload_timeout.count(), 0, longest.count());
  for (const std::string& name : options.allowed_hosts) {
    if (name == "*" || is_host_name(name)) continue;
    detail::refuse("cannot allow the host {}: give a name with no port, or * for any",
                   detail::quote(name));
  }
  if (!options.clock) options.clock = Clock::steady();
  return options;
}

Hive::Hive(Options options, Service service, std::unique_ptr<Storage> storage, Serve serve)
    : options_{std::move(options)},
      service_{std::move(service)},
      storage_{std::move(storage)},
      serve_{std::move(serve)},
      wall_clock_{options_},
      faults_{options_} {
  storage_->change([&](Manifest& manifest) {
    manifest.merge(design_, storage_->name());
    if (manifest.cells.empty()) manifest.cells.push_back(options_.cells == 1 ? 0 : 1);
    while (std::ssize(manifest.cells) < options_.cells) add_next_cell(manifest);
  });
  std::unique_lock growing{growth_mutex_};
  follow_manifest();
  minor_version_ = members_.size() > 1 ? 1 : 0;
  published_fullness_ = fullness();
  try {
    for (Member* member : members()) start(*member);
    running_ = true;
  } catch (const std::exception&) {
    growing.unlock();
    stop();
    throw;
  }
}

Hive::~Hive() { stop(); }

// Every connection ends before any cell goes, since a request on one cell looks at the others.
void Hive::stop() {
  {
    const std::scoped_lock lock{growth_mutex_};
    running_ = false;
  }
  for (Member* member : members()) member->balancer.stop();
}

void Hive::refresh() {
  if (!storage_->is_shared()) return;
  const std::shared_ptr<const Manifest> newest = storage_->manifest();
  const std::scoped_lock growing{growth_mutex_};
  if (running_ && newest != manifest_) follow_manifest();
}

void Hive::report(const Error& error) const {
  const ErrorCode code = error.code();
  const bool is_own = code == ErrorCode::unavailable || code == ErrorCode::integrity;
  if (is_own && service_.warn) service_.warn(error.what());
}

// The fields have their tables before any request can use them.
void Hive::follow_manifest() {
  const std::shared_ptr<const Manifest> manifest = storage_->manifest();
  for (Member* each : members()) each->archive->follow(*manifest);
  const bool has_other_files = manifest_ && manifest->schema_files != manifest_->schema_files;
  const SchemaDesign design = has_other_files ? manifest->design() : design_;
  {
    const std::scoped_lock lock{mutex_};
    design_ = design;
    schema_ = manifest->schema();
  }
  for (const CellId cell : manifest->cells) {
    if (find(cell) == nullptr) open_cell(cell, *manifest);
  }
  const std::scoped_lock lock{mutex_};
  manifest_ = manifest;
}

void Hive::open_cell(CellId cell, const Manifest& manifest) {
  const auto following = [&](int first) {
    const int port = first == 0 ? 0 : first + static_cast<int>(members_.size());
    if (port > last_port) detail::refuse("cannot open cell {}: ports end at {}", cell, last_port);
    return port;
  };
  const int most_requests = service_.is_one_node ? LoadBalancer::requests_per_process
                                                 : LoadBalancer::requests_per_node * options_.nodes;
  std::unique_ptr<Member> member{
      new Member{cell,
                 {cell, following(options_.port), most_requests, options_, faults_, monitor_},
                 storage_->open(cell, manifest, options_, wall_clock_)}};
  Endpoint address = member->balancer.endpoint();
  if (const auto& advertised = service_.advertised) {
    address = {advertised->host,
               advertised->port != 0 ? following(advertised->port) : address.port};
  }
  member->address = to_string(address);
  std::unique_lock lock{mutex_};
  Member& added = *members_.emplace_back(std::move(member));
  lock.unlock();
  if (running_) start(added);
}

void Hive::start(Member& member) {
  member.balancer.start(
      [this, &member](Connection& connection) { serve_(*this, member, connection); });
}

std::vector<Member*> Hive::members() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Member*> members(members_.size());
  std::ranges::transform(members_, members.begin(), [](const auto& one) { return one.get(); });
  return members;
}

Member* Hive::find(CellId cell) const {
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find(members_, cell, &Member::id);
  return found == members_.end() ? nullptr : found->get();
}

Member& Hive::member(std::optional<CellId> cell) const {
  if (!cell) return *members().front();
  if (Member* found = find(*cell)) return *found;
  const auto [lowest, highest] = std::ranges::minmax(members(), {}, &Member::id);
  detail::refuse("there is no cell {}; the cells are {} to {}", *cell, lowest->id, highest->id);
}

std::vector<FieldSpec> Hive::fields() const {
  const std::scoped_lock lock{mutex_};
  return manifest_->fields;
}

Schema Hive::schema() const {
  const std::scoped_lock lock{mutex_};
  return schema_;
}

SchemaDesign Hive::design() const {
  const std::scoped_lock lock{mutex_};
  return design_;
}

// In whole percent, which is all that clients go by. They have no choice to make with one cell.
std::vector<int> Hive::fullness() const {
  std::vector<int> percentages;
  if (members_.size() == 1) return percentages;
  for (const auto& member : members_) {
    const wire::Descriptor::Cell cell = describe(*member);
    percentages.push_back(static_cast<int>(cell.used_capacity * 100 / cell.total_capacity));
  }
  return percentages;
}

std::vector<CellId> Hive::vanished() const {
  std::vector<CellId> cells;
  for (const auto& member : members_) {
    if (faults_.vanished(member->id)) cells.push_back(member->id);
  }
  return cells;
}

std::optional<wire::Descriptor> Hive::descriptor_after(wire::Descriptor::Version held) {
  const std::scoped_lock lock{mutex_};
  if (auto now = fullness(); now != published_fullness_) {
    published_fullness_ = std::move(now);
    ++minor_version_;
  }
  // A live hive disables a cell only while its configuration changes, which raises the major
  // version. The minor one starts again when the number of enabled cells changes.
  if (auto now = vanished(); now != published_vanished_) {
    published_vanished_ = std::move(now);
    ++membership_changes_;
    minor_version_ = 0;
  }
  // Faults apart, a hive only grows, so its size is a major version that holds across restarts.
  wire::Descriptor descriptor{
      .version = {std::ssize(members_) + membership_changes_, minor_version_}, .cells = {}};
  if (held >= descriptor.version) return std::nullopt;
  for (const auto& member : members_) {
    if (std::ranges::count(published_vanished_, member->id) == 0) {
      descriptor.cells.push_back(describe(*member));
    }
  }
  std::ranges::sort(descriptor.cells, {}, &wire::Descriptor::Cell::id);
  return descriptor;
}

FaultId Hive::inject(const Fault& fault) {
  member(fault.cell);
  if (fault.effect == Effect::vanish && members().size() == 1) {
    detail::refuse("cannot inject the fault vanish: it needs a hive of two cells or more");
  }
  const FaultId id = faults_.add(fault);
  if (closes_port(fault.effect)) {
    update_ports();
    for (Member* each : members()) each->balancer.await_resets();
  }
  return id;
}

void Hive::clear_faults() {
  faults_.clear();
  update_ports();
}

void Hive::update_ports() const {
  for (Member* each : members()) each->balancer.update_port();
}

void Hive::set_node(int node, std::optional<CellId> cell, bool up) const {
  LoadBalancer& balancer = member(cell).balancer;
  balancer.set_node(node, up);
  balancer.await_resets();
}

CellId Hive::add_cell() {
  const std::scoped_lock lock{growth_mutex_};
  if (!running_) detail::refuse("cannot add a cell: the hive is stopping");
  CellId added = 0;
  storage_->change([&](Manifest& manifest) { added = add_next_cell(manifest); });
  try {
    follow_manifest();
  } catch (const Error&) {
    // Other nodes may have opened it already, and be storing in it.
    if (storage_->is_shared()) throw;
    storage_->change([&](Manifest& manifest) { std::erase(manifest.cells, added); });
    throw;
  }
  return added;
}

void Hive::set_capacity(CellId cell, std::uint64_t bytes) {
  member(cell).archive->set_capacity(bytes);
  const std::scoped_lock lock{mutex_};
  published_fullness_ = fullness();
  ++minor_version_;
}

void Hive::set_clock_offset(CellId cell, std::chrono::milliseconds offset) {
  constexpr std::chrono::milliseconds furthest = std::chrono::years{30};
  require("clock offset in ms", offset.count(), -furthest.count(), furthest.count());
  member(cell).archive->set_clock_offset(offset);
}

void Hive::extend_schema(std::string_view xml) {
  const std::scoped_lock growing{growth_mutex_};
  const SchemaDesign grown = design_.with(xml);
  storage_->change([&](Manifest& manifest) { manifest.merge(grown, storage_->name()); });
  follow_manifest();
  const std::scoped_lock lock{mutex_};
  design_ = grown;
}

}  // namespace st5800::mock
