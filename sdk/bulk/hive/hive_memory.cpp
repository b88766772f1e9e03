#include "sdk/bulk/hive/hive_memory.hpp"

#include <st5800/bulk.hpp>

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/files/draft_file.hpp"
#include "sdk/support/files/file_waits.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr int hive_format = 1;
constexpr std::size_t samples_per_cell = 8;
constexpr std::size_t most_file_mebibytes = 1;

// A run does not depend on these files: there may be no state directory, or no right to write in
// it, and its own journal or bag knows the cells too.

fs::path hive_directory() { return state_directory() / "hives"; }

struct HiveFile {
  std::string name;
  KnownHive hive;
  fs::file_time_type written;
};

KnownHive read_hive_file(const fs::path& file) {
  const std::string text = detail::read_all(detail::open_to_read(file), most_file_mebibytes);
  try {
    return parse(text, read_hive);
  } catch (const Error& error) {
    throw prefixed(file.string(), error);
  }
}

/// Sets `fault` for a file that it has to leave out.
std::vector<HiveFile> read_hive_files(std::string& fault) {
  std::vector<HiveFile> hives;
  try {
    for (const fs::directory_entry& file : fs::directory_iterator{hive_directory()}) {
      if (file.path().extension() != ".json" || !file.is_regular_file()) continue;
      try {
        hives.push_back({file.path().filename(), read_hive_file(file), file.last_write_time()});
      } catch (const Error& error) {
        fault = error.what();
      }
    }
  } catch (const std::runtime_error&) {
    return hives;  // There is no directory, which matters only if save() cannot make one.
  }
  return hives;
}

/// Another hive's samples would later prove this one to be that.
KnownHive without_samples(KnownHive hive) {
  for (auto& entry : hive.cells) entry.second.samples.clear();
  return hive;
}

std::string file_name_for(std::string_view subject) {
  return fingerprint(subject).substr(0, 16) + ".json";
}

/// A cell may be back with no news of it.
void ask_again(const Client& client, const Context& context) {
  try {
    client.cells(context);
  } catch (const Error&) {
    return;  // It counts as missing still, which the caller must not lose.
  }
}

}  // namespace

void KnownHive::add(const ObjectId& id) {
  std::vector<ObjectId>& samples = cells[id.cell()].samples;
  if (samples.size() < samples_per_cell && std::ranges::count(samples, id) == 0) {
    samples.push_back(id);
  }
}

Json write_hive(const KnownHive& hive) {
  Json cells = Json::array();
  for (const auto& [id, cell] : hive.cells) {
    Json samples = Json::array();
    for (const ObjectId& sample : cell.samples) samples.push_back(to_string(sample));
    cells.push_back({{"cell", id}, {"address", cell.address}, {"samples", samples}});
  }
  return {{"format", hive_format},
          {"first_address", hive.first_address},
          {"cells", cells},
          {"gone", hive.gone}};
}

KnownHive read_hive(const Json& json) {
  check_format("the list of cells", json.at("format").get<std::int64_t>(), hive_format);
  KnownHive hive{.first_address = text(json, "first_address"),
                 .gone = json.at("gone").get<std::set<CellId>>()};
  for (const Json& cell : json.at("cells")) {
    hive.cells[cell.at("cell").get<CellId>()].address = text(cell, "address");
    for (const Json& sample : cell.at("samples")) {
      hive.add(ObjectId::parse(sample.get<std::string>()));
    }
  }
  return hive;
}

HiveMemory::HiveMemory(const Client& client, Context context)
    : client_{client}, context_{std::move(context)} {
  list_cells(client_.last_known(context_).cells);
  known_.first_address = first_address_;
  recall();
}

void HiveMemory::list_cells(const std::vector<CellStatus>& cells) {
  first_address_ = cells.front().address;
  present_.clear();
  for (const CellStatus& cell : cells) present_[cell.id] = cell.own_address;
}

void HiveMemory::recall() {
  // One tunnel can lead to several hives in turn.
  const auto& [first, own_address] = *present_.begin();
  file_name_ = file_name_for(fmt::format("{} {} {}", first_address_, first, own_address));

  std::vector<HiveFile> files = read_hive_files(fault_);
  std::erase_if(files, [&](auto& file) {
    return !has_same_addresses(file.hive) && !has_lost_a_cell(file.hive);
  });
  const bool plain = files.size() == 1 && !has_lost_a_cell(files.front().hive);
  // A hive that has adopted this one has its records too, but at other addresses.
  std::ranges::sort(files, std::greater{}, [&](const HiveFile& file) {
    return std::pair{has_same_addresses(file.hive), file.written};
  });
  const HiveFile* best = nullptr;
  Evidence evidence = Evidence::against;
  for (const HiveFile& file : files) {
    const Evidence found = plain ? Evidence::none : evidence_for(file.hive);
    if (found != Evidence::proof && !has_same_addresses(file.hive)) continue;
    if (best != nullptr && found <= evidence) continue;
    best = &file;
    evidence = found;
    if (evidence == Evidence::proof) break;
  }
  if (best == nullptr) return;
  if (evidence == Evidence::against) {
    // It may be another hive's, so it is left as it is. Its cells are missed all the same.
    file_name_ = file_name_for(detail::to_hex(random_store_id()));
    expect(without_samples(best->hive));
    return;
  }
  file_name_ = best->name;
  known_ = best->hive;
  expect(best->hive);
}

bool HiveMemory::recognises(const KnownHive& earlier) const {
  const Evidence evidence = evidence_for(earlier);
  // The records that would show it may be just those that have vanished.
  return evidence == Evidence::proof ||
         (evidence == Evidence::none && has_lost_a_cell(earlier) && has_same_addresses(earlier));
}

HiveMemory::Evidence HiveMemory::evidence_for(const KnownHive& earlier) const {
  Evidence evidence = Evidence::none;
  std::vector<ObjectId> samples;
  for (const auto& [cell, known] : earlier.cells) {
    if (has(cell)) samples.insert(samples.end(), known.samples.begin(), known.samples.end());
  }
  while (!samples.empty() && evidence != Evidence::proof) {
    std::size_t answered = 0;
    try {
      find_records(client_, samples, context_, [&](const ObjectId& /*id*/, const auto& record) {
        ++answered;
        evidence = record ? Evidence::proof : Evidence::against;
        return !record;
      });
      break;
    } catch (const Error& error) {
      throw_if_ended(context_);
      // A damaged record is there. A cell that is down tells nothing, and must not stop the run.
      if (error.code() == ErrorCode::integrity) return Evidence::proof;
      const CellId failed = samples.at(answered).cell();
      std::erase_if(samples, [&](const ObjectId& id) { return id.cell() <= failed; });
    }
  }
  return evidence;
}

bool HiveMemory::has_same_addresses(const KnownHive& earlier) const {
  if (earlier.cells.empty()) return false;
  const auto& [first, own_address] = *present_.begin();
  const auto& [lowest, known] = *earlier.cells.begin();
  // Where only ids tell of the cells, the first may have been one that had none, but hardly the
  // cell 0 that a lone one is.
  if (known.address.empty() && (first == lowest || (0 < first && first < lowest))) {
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

void HiveMemory::expect_if_it_may_be(const KnownHive& earlier) {
  if (!has_lost_a_cell(earlier)) return;
  if (has_same_addresses(earlier) || evidence_for(earlier) == Evidence::proof) {
    expect(without_samples(earlier));
  }
}

void HiveMemory::refresh() {
  for (const CellId cell : known_.gone) {
    if (has(cell) || seen_.cells.contains(cell)) returned_.insert(cell);
  }
  if (!client_.last_known(context_).missing_cells.empty()) ask_again(client_, context_);
  HiveStatus hive = client_.last_known(context_);
  list_cells(hive.cells);
  missing_ = std::move(hive.missing_cells);

  for (const auto& [cell, address] : present_) known_.cells[cell].address = address;
  for (const CellId cell : missing_) known_.cells.try_emplace(cell);
  for (const auto& entry : known_.cells) known_.gone.insert(entry.first);
  std::erase_if(known_.gone, [&](CellId cell) { return has(cell) || missing_.contains(cell); });
  std::erase_if(newly_gone_, [&](CellId cell) { return !known_.gone.contains(cell); });
  for (const CellId cell : known_.gone) {
    if (known_.cells.erase(cell) != 0) newly_gone_.insert(cell);
    seen_.cells.erase(cell);
  }
}

bool HiveMemory::add(const ObjectId& id) {
  seen_.add(id);
  return known_.cells.try_emplace(id.cell()).second;
}

const KnownHive& HiveMemory::save(bool even_if_lone) {
  // The objects of this run go first, since older ones may have been deleted.
  for (const auto& [cell, seen] : seen_.cells) {
    for (const ObjectId& id : std::exchange(known_.cells[cell].samples, seen.samples)) {
      known_.add(id);
    }
  }
  try {
    // A lone cell cannot vanish unnoticed.
    if (even_if_lone || known_.cells.size() + known_.gone.size() > 1) write();
  } catch (const std::runtime_error& error) {
    fault_ = error.what();
  }
  return known_;
}

/// Adds what this run has learnt to the file as it is now, since others may have changed it.
void HiveMemory::write() const {
  const fs::path path = hive_directory() / file_name_;
  make_parents(path);
  const detail::DirectoryLock lock{hive_directory(), context_};
  const bool is_new = !exists(path);
  const KnownHive before = is_new ? known_ : read_hive_file(path);
  KnownHive hive = before;
  for (const auto& [cell, known] : known_.cells) {
    if (has(cell)) {
      hive.cells[cell].address = known.address;
      if (!known.samples.empty()) hive.cells[cell].samples = known.samples;
      hive.gone.erase(cell);
    } else if (!hive.gone.contains(cell) || returned_.contains(cell)) {
      hive.cells.try_emplace(cell, known);
      hive.gone.erase(cell);
    }
  }
  for (const CellId cell : newly_gone_) {
    hive.cells.erase(cell);
    hive.gone.insert(cell);
  }
  const std::string text = line(write_hive(hive));
  if (is_new || text != line(write_hive(before))) detail::replace_file(path, text);
}

void recall_cells(const Client& client, const Context& context) {
  if (std::string fault; !read_hive_files(fault).empty()) remember_cells(client, context);
}

void remember_original(const Client& client, const Context& context) {
  HiveMemory hive{client, context};
  for (const Row& row :
       client.query({}, {.limit = samples_per_cell, .accept_partial = true, .context = context})) {
    hive.add(row.id());
  }
  hive.refresh();
  hive.save(true);
}

Coverage remember_cells(const Client& client, const Context& context) {
  HiveMemory hive{client, context};
  if (hive.is_lone()) return {.unrecorded = hive.fault()};
  hive.refresh();
  hive.save();
  return {.missing_cells = hive.missing(), .unrecorded = hive.fault()};
}

}  // namespace st5800::bulk
