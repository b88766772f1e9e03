#include "mock-server/hive/hive.hpp"

#include "mock-server/net/origin.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text.hpp"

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

wire::Descriptor::Cell describe(const Member& member) {
  const auto [used, capacity] = member.archive.usage();
  // A total of 0 would mean "unknown", so a cell with no room at all is 1 byte and full.
  const std::uint64_t total =
      std::clamp<std::uint64_t>(capacity.value_or(nominal_capacity), 1, nominal_capacity);
  return {.id = member.id,
          .address = to_string(member.balancer.endpoint()),
          .used_capacity = capacity == 0 ? total : std::min(used, total),
          .total_capacity = total};
}

Schema schema_of(const std::vector<FieldSpec>& specs) {
  std::vector<Field> fields(specs.size());
  std::ranges::transform(specs, fields.begin(), &FieldSpec::field);
  return Schema{std::move(fields)};
}

}  // namespace

Hive::Hive(Options options, Serve serve, DocumentReader read_document)
    : options_{checked(std::move(options))},
      serve_{std::move(serve)},
      read_document_{read_document},
      directory_{options_.data},
      wall_clock_{options_},
      faults_{options_},
      fields_{directory_.merge_fields(design_)},
      schema_{schema_of(fields_)} {
  std::vector<CellId> cells = directory_.cells();
  if (cells.empty()) cells.push_back(options_.cells == 1 ? 0 : 1);
  while (std::ssize(cells) < options_.cells) cells.push_back(cells.back() + 1);
  for (const CellId cell : cells) open_cell(cell);

  minor_version_ = cells.size() > 1 ? 1 : 0;
  published_fullness_ = fullness();
  try {
    for (Member* member : members()) start(*member);
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

Hive::~Hive() { stop(); }

// Every connection ends before any cell goes, since a request on one cell looks at the others.
void Hive::stop() {
  {
    const std::scoped_lock lock{growth_mutex_};
    stopping_ = true;
  }
  for (Member* member : members()) member->balancer.stop();
}

Member& Hive::open_cell(CellId cell) {
  const int port = options_.port == 0 ? 0 : options_.port + static_cast<int>(members_.size());
  if (cell < 0 || cell > last_cell_id || port > last_port) {
    detail::refuse("cannot open cell {}: ids end at {}, and ports at {}", cell, last_cell_id,
                   last_port);
  }
  std::unique_ptr<Member> member{new Member{
      cell,
      {cell, port, options_, faults_, monitor_},
      {cell, directory_.cell_path(cell), fields_, options_, wall_clock_, read_document_}}};
  const std::scoped_lock lock{mutex_};
  return *members_.emplace_back(std::move(member));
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
  detail::refuse("there is no cell {}; the cells are {} to {}", *cell, members().front()->id,
                 members().back()->id);
}

std::vector<FieldSpec> Hive::fields() const {
  const std::scoped_lock lock{mutex_};
  return fields_;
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
  if (stopping_) detail::refuse("cannot add a cell: the hive is stopping");
  Member& added = open_cell(members_.back()->id + 1);
  start(added);
  return added.id;
}

void Hive::set_capacity(CellId cell, std::uint64_t bytes) {
  member(cell).archive.set_capacity(bytes);
  const std::scoped_lock lock{mutex_};
  published_fullness_ = fullness();
  ++minor_version_;
}

void Hive::set_clock_offset(CellId cell, std::chrono::milliseconds offset) {
  constexpr std::chrono::milliseconds furthest = std::chrono::years{30};
  require("clock offset in ms", offset.count(), -furthest.count(), furthest.count());
  member(cell).archive.set_clock_offset(offset);
}

void Hive::extend_schema(std::string_view xml) {
  const std::scoped_lock growing{growth_mutex_};
  // The fields are kept and have their tables before any request can use them.
  const SchemaDesign grown = design_.with(xml);
  std::vector<FieldSpec> fields = directory_.merge_fields(grown);
  for (Member* each : members()) each->archive.set_fields(fields);
  const std::scoped_lock lock{mutex_};
  design_ = grown;
  schema_ = schema_of(fields);
  fields_ = std::move(fields);
}

}  // namespace st5800::mock
