#include "sdk/bulk/hive_memory.hpp"

#include <st5800/coverage.hpp>

#include "sdk/bulk/digests.hpp"
#include "sdk/bulk/errors.hpp"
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
      if_possible([&] {
        hives.push_back(parse_hive(support::read_file(file, largest_hive_file)));
        hives.back().file = file;
      });
    }
  });
  return hives;
}

/// Returns what went wrong, if anything.
std::string write_hive(KnownHive& hive) {
  fs::path draft;
  try {
    if (hive.file.empty()) {
      // One tunnel can lead to several hives in turn.
      const std::string name = hive.first_address + ' ' + hive.cells.begin()->second.address;
      hive.file = hive_directory() / (fingerprint(name).substr(0, 16) + ".json");
    }
    const std::string text = to_json(hive);
    if (is_regular_file(hive.file) && support::read_file(hive.file, largest_hive_file) == text)
      return "";
    make_parents(hive.file);
    draft = hive.file.string() + '.' + support::to_hex(random_store_id());
    const support::File file{draft, O_WRONLY | O_CREAT | O_EXCL};
    file.write(text);
    file.sync();
    fs::rename(draft, hive.file);
    return "";
  } catch (const std::runtime_error& error) {
    ::unlink(draft.c_str());
    return error.what();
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
  list_cells();
  known_.first_address = first_address_;
  recall();
}

void HiveMemory::list_cells() {
  const std::vector<CellStatus> cells = client_.cells(context_);
  first_address_ = cells.front().address;
  present_.clear();
  for (const CellStatus& cell : cells) present_[cell.id] = cell.own_address;
}

void HiveMemory::recall() {
  std::vector<KnownHive> hives = read_hives();
  // Two hives behind tunnels can give themselves the same addresses.
  std::ranges::partition(hives, [&](auto& hive) { return hive.first_address == first_address_; });
  auto found = std::ranges::find_if(hives, [&](auto& hive) { return is_in_place(hive); });
  if (found == hives.end()) {
    found = std::ranges::find_if(
        hives, [&](auto& hive) { return has_lost_a_cell(hive) && has_sample_of(hive); });
  }
  if (found == hives.end()) return;
  known_ = *found;
  expect(*found);
}

bool HiveMemory::recognises(const KnownHive& earlier) const {
  return (has_lost_a_cell(earlier) && is_in_place(earlier)) || has_sample_of(earlier);
}

bool HiveMemory::has_sample_of(const KnownHive& earlier) const {
  return std::ranges::any_of(earlier.cells, [&](const auto& entry) {
    const auto is_there = [&](const ObjectId& id) {
      return find_record(client_, id, context_).has_value();
    };
    try {
      return has(entry.first) && std::ranges::any_of(entry.second.samples, is_there);
    } catch (const Error& error) {
      throw_if_ended(context_);
      // A damaged record is there. A cell that is down tells nothing, and must not stop the run.
      return error.code() == ErrorCode::integrity;
    }
  });
}

bool HiveMemory::is_in_place(const KnownHive& earlier) const {
  if (earlier.cells.empty()) return false;
  const auto& [first, own_address] = *present_.begin();
  const auto& [lowest, known] = *earlier.cells.begin();
  // Where only ids tell of the cells, the first may have been one that had none.
  if (known.address.empty() && first <= lowest) {
    const std::string& url = earlier.first_address;
    if (url == first_address_ || url.ends_with("//" + own_address) ||
        url.ends_with("//" + own_address + ":8080")) {
      return true;
    }
  }
  return std::ranges::any_of(earlier.cells, [&](const auto& entry) {
    return has(entry.first) && present_.at(entry.first) == entry.second.address;
  });
}

bool HiveMemory::has_lost_a_cell(const KnownHive& earlier) const {
  return !earlier.gone.empty() ||
         std::ranges::any_of(earlier.cells, [&](const auto& entry) { return !has(entry.first); });
}

bool HiveMemory::expect(const KnownHive& earlier) {
  std::set<CellId> expected;
  bool news = false;
  for (const auto& [cell, known] : earlier.cells) {
    if (known_.gone.contains(cell)) continue;
    expected.insert(cell);
    news |= known_.cells.try_emplace(cell, known).second;
    for (const ObjectId& id : known.samples) known_.add(id);
  }
  client_.expect_cells(expected);
  return news;
}

void HiveMemory::expect_if_recognised(const KnownHive& earlier) {
  if (has_lost_a_cell(earlier) && recognises(earlier)) expect(earlier);
}

void HiveMemory::refresh() {
  // In this order, so that a cell that comes or goes between the two is never taken for gone.
  const std::set<CellId> missing_before = client_.missing_cells(context_);
  list_cells();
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
  if (known_.cells.size() + known_.gone.size() > 1) save_fault_ = write_hive(known_);
  return known_;
}

void recall_cells(const Client& client, const Context& context) {
  if (!read_hives().empty()) remember_cells(client, context);
}

std::set<CellId> remember_cells(const Client& client, const Context& context) {
  HiveMemory hive{client, context};
  if (hive.is_lone()) return {};
  hive.refresh();
  hive.save();
  return hive.missing();
}

}  // namespace st5800::bulk
