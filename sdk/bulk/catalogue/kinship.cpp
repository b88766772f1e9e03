#include "sdk/bulk/catalogue/kinship.hpp"

#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/support/files/file_waits.hpp"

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
    const std::int64_t whole_until = file.number_setting("whole");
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

  struct Search {
    std::optional<fs::path> found{};
    fs::path displaced{};  ///< If none is found: that of another hive, which had this address.
    bool is_same = false;  ///< It was found by its records.
  };

  /// The hive's catalogue in the state directory: by its records, or failing that by its address.
  /// Throws if there is none but one that cannot be read.
  Search find_default() const {
    const fs::path own = default_path(0);
    std::vector<fs::path> paths = state_files("catalogue");
    std::ranges::stable_partition(paths, [&](const fs::path& path) { return path == own; });
    Search search;
    std::optional<Error> unreadable;
    for (const fs::path& path : paths) {
      try {
        const Catalogue catalogue{path, Open::existing};
        const Kinship kinship = of(catalogue);
        if (kinship == Kinship::same) return {.found = path, .is_same = true};
        const bool is_here = kinship == Kinship::blank ? path == own : is_at_its_address(catalogue);
        if (is_here && kinship == Kinship::other) search.displaced = path;
        if (is_here && kinship != Kinship::other && !search.found) search.found = path;
      } catch (const Error& error) {
        if (error.detail().attempts != 0 || detail::has_ended(context_)) throw;
        unreadable = error;
      }
    }
    if (search.found) return {search.found};
    if (!unreadable) return search;
    throw Error{
        unreadable->code(),
        fmt::format("cannot tell whether a catalogue is this hive's: {}; put its backup in its "
                    "place, or move it away to begin a new one",
                    unreadable->what())};
  }

  /// It is made under another name, so that a default one that is empty is known to be damaged.
  fs::path make_default() const {
    for (int number = 0;; ++number) {
      fs::path path = default_path(number);
      make_parents(path);
      {
        const detail::DirectoryLock lock{path.parent_path(), context_};
        const fs::path draft = fs::path{path} += ".new";
        if (std::error_code ignored; !exists(path, ignored)) {
          static_cast<void>(CatalogueFile{draft, Open::or_create});
          if (::rename(draft.c_str(), path.c_str()) != 0) detail::throw_errno("create", path);
        }
      }
      // Another run may just have made it for this hive.
      const Kinship kinship = of(Catalogue{path, Open::existing});
      if (kinship == Kinship::blank || kinship == Kinship::same) return path;
    }
  }

 private:
  fs::path default_path(int number) const {
    return journal_path({}, "catalogue", fmt::format("{} {}", hive_.first_address(), number));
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

}  // namespace

HiveCatalogue::Choice HiveCatalogue::choose(const fs::path& given, const Client& archive,
                                            const HiveMemory& hive, const Context& context) {
  if (!given.empty()) return {given};
  const Examination examination{archive, hive, context};
  const auto [found, displaced, is_same] = examination.find_default();
  return {found ? *found : examination.make_default(), displaced, is_same};
}

HiveCatalogue::HiveCatalogue(const fs::path& path, const Client& archive, HiveMemory& hive,
                             Run& run)
    : HiveCatalogue{choose(path, archive, hive, run.context()), archive, hive, run} {}

HiveCatalogue::HiveCatalogue(const Choice& choice, const Client& archive, HiveMemory& hive,
                             Run& run)
    : Catalogue{choice.path, Open::or_create}, address_{address_of(archive, run.context())} {
  // In the file, so that a run which is killed leaves it for the next to tell.
  if (!choice.displaced.empty()) file().set("displaced", choice.displaced.string());
  const Examination examination{archive, hive, run.context()};
  const Kinship kinship = choice.is_same ? Kinship::same : examination.of(*this);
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

std::optional<Error> HiveCatalogue::displacement() const {
  const std::string displaced = file().setting("displaced");
  if (displaced.empty()) return std::nullopt;
  return make_error(
      ErrorCode::incomplete,
      "this is not the hive that was at this address, or it has lost all that {} has; "
      "it has a catalogue of its own from now on",
      displaced);
}

void HiveCatalogue::end_run() {
  set("displaced", "");
  finish();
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
  return Examination{archive, hive, context}.find_default().found;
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
