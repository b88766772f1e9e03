#include "sdk/bulk/hive_memory.hpp"

#include "sdk/bulk/digests.hpp"
#include "sdk/bulk/objects.hpp"
#include "sdk/bulk/places.hpp"
#include "sdk/bulk/tags.hpp"
#include "support/bytes.hpp"

#include <algorithm>
#include <cstdio>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t samples_per_cell = 8;
constexpr std::size_t largest_hive_file = std::size_t{1} << 20;

// A run does not depend on these files: there may be no state directory, or no right to write in
// it, and its own journal or bag knows the cells too.

fs::path hive_directory() { return state_directory() / "hives"; }

std::vector<KnownHive> read_hives() {
  std::vector<KnownHive> hives;
  const auto if_possible = [](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::runtime_error&) {
      return;
    }
  };
  if_possible([&] {
    for (const fs::directory_entry& file : fs::directory_iterator{hive_directory()}) {
      if (file.path().extension() != ".json" || !file.is_regular_file()) continue;
      if_possible(
          [&] { hives.push_back(parse_hive(support::read_file(file, largest_hive_file))); });
    }
  });
  return hives;
}

void write_hive(const KnownHive& hive) {
  fs::path draft;
  try {
    const fs::path path =
        hive_directory() / (fingerprint(hive.first_address).substr(0, 16) + ".json");
    make_parents(path);
    draft = path.string() + '.' + support::to_hex(random_store_id());
    const support::File file{draft, O_WRONLY | O_CREAT | O_EXCL};
    file.write(to_json(hive));
    file.sync();
    fs::rename(draft, path);
  } catch (const std::runtime_error&) {
    ::unlink(draft.c_str());
  }
}

}  // namespace

void KnownHive::add(const ObjectId& id) {
  std::vector<ObjectId>& samples = cells[id.cell()].samples;
  if (samples.size() < samples_per_cell && std::ranges::count(samples, id) == 0) {
    samples.push_back(id);
  }
}

HiveMemory::HiveMemory(const Client& client, Context context)
    : client_{client}, context_{std::move(context)} {
  for (const CellStatus& cell : client_.cells(context_)) present_[cell.id] = cell.address;
  known_.first_address = present_.begin()->second;
  recall();
}

void HiveMemory::recall() {
  std::vector<KnownHive> hives = read_hives();
  std::erase_if(hives, [&](auto& hive) { return !is_in_place(hive) && !has_lost_a_cell(hive); });
  std::ranges::partition(hives, [&](auto& hive) { return is_in_place(hive); });
  const auto found = std::ranges::find_if(hives, [&](auto& hive) { return recognises(hive); });
  if (found == hives.end()) return;
  known_ = *found;
  expect(*found);
}

bool HiveMemory::recognises(const KnownHive& earlier) const {
  std::size_t lacking = 0;
  for (const auto& [cell, known] : earlier.cells) {
    if (!has(cell)) continue;
    for (const ObjectId& id : known.samples) {
      if (find_record(client_, id, context_)) return true;
      ++lacking;
    }
  }
  // The records that would show it may be just those that have vanished.
  return lacking < samples_per_cell && has_lost_a_cell(earlier) && is_in_place(earlier);
}

bool HiveMemory::is_in_place(const KnownHive& earlier) const {
  const auto& [first, address] = *present_.begin();
  if (address == earlier.first_address && !earlier.cells.empty()) {
    // Where only ids tell of the cells, the first may have been one that had none.
    const auto& [lowest, known] = *earlier.cells.begin();
    if (known.address.empty() && first <= lowest) return true;
  }
  return std::ranges::any_of(earlier.cells, [&](const auto& entry) {
    return has(entry.first) && present_.at(entry.first) == entry.second.address;
  });
}

bool HiveMemory::has_lost_a_cell(const KnownHive& earlier) const {
  return !earlier.gone.empty() ||
         std::ranges::any_of(earlier.cells, [&](const auto& entry) { return !has(entry.first); });
}

void HiveMemory::expect(const KnownHive& earlier) {
  std::set<CellId> expected;
  for (const auto& [cell, known] : earlier.cells) {
    if (known_.gone.contains(cell)) continue;
    expected.insert(cell);
    known_.cells.try_emplace(cell, known);
    for (const ObjectId& id : known.samples) known_.add(id);
  }
  client_.expect_cells(expected);
}

void HiveMemory::refresh() {
  // In this order, so that a cell that comes or goes between the two is never taken for gone.
  const std::set<CellId> missing_before = client_.missing_cells(context_);
  present_.clear();
  for (const CellStatus& cell : client_.cells(context_)) present_[cell.id] = cell.address;
  missing_ = client_.missing_cells(context_);

  for (const auto& [cell, address] : present_) known_.cells[cell].address = address;
  for (const CellId cell : missing_) known_.cells.try_emplace(cell);
  for (const auto& entry : known_.cells) known_.gone.insert(entry.first);
  std::erase_if(known_.gone, [&](CellId cell) {
    return has(cell) || missing_.contains(cell) || missing_before.contains(cell);
  });
  for (const CellId cell : known_.gone) {
    known_.cells.erase(cell);
    seen_.cells.erase(cell);
  }
}

bool HiveMemory::add(const ObjectId& id) {
  seen_.add(id);
  return known_.cells.try_emplace(id.cell()).second;
}

const KnownHive& HiveMemory::save() {
  // The objects of this run go first, since older ones may have been deleted.
  for (const auto& [cell, seen] : seen_.cells) {
    for (const ObjectId& id : std::exchange(known_.cells[cell].samples, seen.samples)) {
      known_.add(id);
    }
  }
  // A lone cell cannot vanish unnoticed.
  if (known_.cells.size() + known_.gone.size() > 1) write_hive(known_);
  return known_;
}

}  // namespace st5800::bulk
