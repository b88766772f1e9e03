#include "sdk/bulk/catalogue/kinship.hpp"

#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;
using Open = CatalogueFile::Open;

constexpr std::uint64_t rows_compared = 500;
constexpr int origins_sought = 200;

/// What its records say that a hive is to a catalogue.
enum class Kinship {
  blank,    ///< The catalogue has seen no hive.
  same,     ///< It has one of the catalogue's records.
  copy,     ///< It has a copy of one, or its original.
  other,    ///< It has neither, and one that the catalogue would have seen.
  unknown,  ///< It is another hive, or the same after losing everything.
};

KnownHive hive_in(const Catalogue& catalogue) {
  const std::string kept = catalogue.file().setting("hive");
  return kept.empty() ? KnownHive{} : parse(kept, read_hive);
}

class Examination {
 public:
  Examination(const Client& archive, const HiveMemory& hive, Context context)
      : archive_{archive}, hive_{hive}, context_{std::move(context)} {}

  Kinship of(const Catalogue& catalogue) const {
    const KnownHive known = hive_in(catalogue);
    if (known.cells.empty()) return Kinship::blank;
    if (hive_.evidence_for(known) == HiveMemory::Evidence::proof) return Kinship::same;

    const CatalogueFile& file = catalogue.file();
    const std::int64_t newest = file.number("SELECT max(created) FROM records");
    const std::int64_t whole_until = file.number("SELECT value FROM settings WHERE name = 'whole'");
    Kinship kinship = Kinship::unknown;
    const Query older = Query{field(fields::object_ctime) <= std::max(newest, whole_until)}.select(
        {std::string{fields::object_ctime}});
    for (const Row& row : some(older)) {
      const std::optional<Catalogued> record = catalogue.find(row.id());
      if (record && record->fate != Fate::moved) return Kinship::same;
      if (record) return Kinship::copy;
      if (to_column(created_in(row)) < whole_until) kinship = Kinship::other;
    }
    return has_copy(catalogue) ? Kinship::copy : kinship;
  }

  bool is_at_its_address(const Catalogue& catalogue) const {
    return catalogue.file().setting("address") == address_of(archive_, context_) ||
           hive_.has_same_addresses(hive_in(catalogue));
  }

  /// The hive's catalogue in the state directory: by its records, or failing that by its address.
  std::optional<fs::path> find_default(
      const std::function<void(const std::string&)>& notice) const {
    const std::string own = stem();
    const auto is_own = [&](const fs::path& path) {
      return path.filename().string().starts_with(own);
    };
    std::vector<fs::path> paths = state_files("catalogue");
    std::ranges::stable_partition(paths, is_own);
    std::optional<fs::path> by_address;
    std::string passed_over;
    for (const fs::path& path : paths) {
      std::optional<Catalogue> catalogue;
      try {
        catalogue.emplace(path, Open::or_create);
      } catch (const Error& error) {
        if (is_own(path)) throw;
        notice(fmt::format("cannot tell whether a catalogue is this hive's: {}", error.what()));
        continue;
      }
      const Kinship kinship = of(*catalogue);
      if (kinship == Kinship::same) return path;
      const bool is_here = kinship == Kinship::blank ? is_own(path) : is_at_its_address(*catalogue);
      if (!is_here || by_address) continue;
      if (kinship == Kinship::other) {
        passed_over = path;
      } else {
        by_address = path;
      }
    }
    if (!by_address && !passed_over.empty()) {
      notice(fmt::format("this is not the hive that was at this address, whose catalogue is {}",
                         passed_over));
    }
    return by_address;
  }

  fs::path new_default() const {
    fs::path path = state_directory() / (stem() + ".db");
    for (int number = 2; is_taken(path); ++number) {
      path.replace_filename(fmt::format("{}-{}.db", stem(), number));
    }
    return path;
  }

 private:
  std::string stem() const { return journal_path({}, "catalogue", hive_.first_address()).stem(); }

  /// Another run may just have made it for this hive.
  bool is_taken(const fs::path& path) const {
    const Kinship kinship = of(Catalogue{path, Open::or_create});
    return kinship != Kinship::blank && kinship != Kinship::same;
  }

  Results some(const Query& query) const {
    return archive_.query(query,
                          {.limit = rows_compared, .accept_partial = true, .context = context_});
  }

  /// Either may have only a small part of the other, so it looks from both sides.
  bool has_copy(const Catalogue& catalogue) const {
    const Schema schema = archive_.schema(context_);
    if (!keeps_items(schema)) return false;
    for (const Row& row : some(with_places({}, schema))) {
      if (catalogue.find(place_of(row).origin.id)) return true;
    }
    std::set<ObjectId> origins;
    for (auto rows =
             catalogue.file().select("SELECT id FROM records ORDER BY id LIMIT ?", origins_sought);
         rows->step();) {
      const auto record = catalogue.record_of(catalogue.find(id_in(*rows, 0)).value());
      if (record) origins.insert(place_of(*record).origin.id);
    }
    return !origins.empty() && some(originating_in(origins)).next() != nullptr;
  }

  const Client& archive_;
  const HiveMemory& hive_;
  Context context_;
};

fs::path choose_catalogue(const fs::path& given, const Examination& examination, const Run& run) {
  if (!given.empty()) return given;
  const auto found = examination.find_default([&](const std::string& text) { run.notice(text); });
  return found ? *found : examination.new_default();
}

}  // namespace

HiveCatalogue::HiveCatalogue(const fs::path& path, const Client& archive, HiveMemory& hive,
                             Run& run)
    : Catalogue{choose_catalogue(path, {archive, hive, run.context()}, run), Open::or_create},
      address_{address_of(archive, run.context())} {
  const Examination examination{archive, hive, run.context()};
  const Kinship kinship = examination.of(*this);
  if (kinship == Kinship::blank) return;
  const KnownHive known = hive_in(*this);
  if (kinship == Kinship::same) {
    hive.expect(known);
    return;
  }
  const std::string name = file().path();
  const bool is_empty = entries().size() == 0;
  const bool is_here = kinship == Kinship::unknown && examination.is_at_its_address(*this);
  if (kinship != Kinship::copy && !is_here && !is_empty) {
    refuse(Remedy::catalogue,
           "{} is the catalogue of the hive that was at {}, and this hive has none of its records, "
           "nor a copy of one; give another",
           name, file().setting("address"));
  }
  hive.expect_if_it_may_be(known);
  is_estranged_ = !is_empty;
  if (kinship == Kinship::copy) {
    run.notice(
        fmt::format("this hive has copies of the records in {}, which follows them here", name));
  }
}

void HiveCatalogue::remember(const KnownHive& hive) {
  set("hive", line(write_hive(hive)));
  set("address", address_);
  if (is_estranged_) set("whole", "");
  flush();
}

void HiveCatalogue::note_whole(const Coverage& coverage) {
  if (!coverage.index_complete || !coverage.integrity_time) return;
  set("whole", std::to_string(to_column(*coverage.integrity_time)));
}

std::optional<fs::path> find_catalogue(const Client& archive, const Context& context) {
  const HiveMemory hive{archive, context};
  return Examination{archive, hive, context}.find_default([](const std::string& /*text*/) {});
}

std::map<fs::path, std::string> default_catalogues() {
  std::map<fs::path, std::string> all;
  for (const fs::path& path : state_files("catalogue")) {
    try {
      all[path] = CatalogueFile{path, Open::existing}.setting("address");
    } catch (const Error&) {
      all[path] = "";  // Whoever opens it is told why.
    }
  }
  return all;
}

}  // namespace st5800::bulk
