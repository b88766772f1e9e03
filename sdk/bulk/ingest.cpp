#include <st5800/bulk.hpp>

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/files/stamp.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/intake/delivery.hpp"
#include "sdk/bulk/intake/filer.hpp"
#include "sdk/bulk/intake/restore.hpp"
#include "sdk/bulk/journal/store_log.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/files/file_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_notices_of_a_kind = 20;

using detail::FileWatch;

void check_unchanged(const FileWatch& watch) {
  if (watch.unchanged()) return;
  throw Error{ErrorCode::io,
              "it changed while it was being read, so it was not stored; run this again when it is "
              "at rest"};
}

/// A store from it fails before the cell has the last byte, if the file is no longer as it was.
Source source_of(const File& file, const FileWatch& watch) {
  check_unchanged(watch);
  const auto size = static_cast<std::uint64_t>(watch.status().st_size);
  return Source::callback(size, [&, size](std::uint64_t offset, std::span<char> buffer) {
    const std::size_t count = file.read_at(offset, buffer);
    if (count == 0 || offset + count == size) check_unchanged(watch);
    return count;
  });
}

/// Files that come with a record are copied, as mirror would copy them. All others are filed.
class Ingest {
 public:
  Ingest(const Client& archive, const fs::path& tree, const IngestOptions& options)
      : archive_{archive},
        options_{options},
        folder_{tree},
        schema_{archive.schema(options.run.context)},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    const fs::path journal = journal_path(options_.journal, "ingest", folder_.path().string());
    if (folder_.contains(journal)) {
      refuse(Remedy::journal, "the journal {} is inside the tree; give one outside it",
             journal.string());
    }
    delivery_.emplace(folder_, options_, schema_, run_);
    check_fields();
    delivery_->read();
    if (map_) restore_.emplace(*delivery_, *map_, options_, run_);
    open_journal(journal);
    if (const BagReader* const bag = delivery_->bag()) {
      if (const auto gap = bag->incompleteness()) run_.fail(*gap);
      if (const auto caveat = bag->caveat()) run_.notice(*caveat);
    }

    list_archive();
    const auto sha1_in_tree = [this](const std::string& path) {
      return delivery_->sha1_at(path_from_cell(path));
    };
    filer_.emplace(archive_, schema_, *file_fields_, *holdings_, options_.as_versions, sha1_in_tree,
                   run_.context());
    if (restore_) restore_->run(archive_, *holdings_, *stores_, *filer_);
    store_files();
    stores_->finish();
    summary_.missing_cells = stores_->hive().missing();
    return summary_;
  }

 private:
  void check_fields() {
    if (!delivery_->is_export()) {
      if (options_.remove_withdrawn) refuse("only a bag that st5800 exported tells of withdrawals");
      file_fields_.emplace(schema_, options_.fields).require_all();
      holdings_.emplace(file_fields_->name_of("file.path"), file_fields_->name_of("file.sha256"));
      return;
    }
    const BagReader& bag = *delivery_->bag();
    map_.emplace(options_.fields, bag.fields_in_use(), "the bag's", schema_,
                 mapped(bag.provenance()->fields, "file.path"));
    file_fields_.emplace(schema_, FieldMap{});
    holdings_.emplace(map_->target_path, "");
  }

  void open_journal(const fs::path& path) {
    journal_.emplace(path, "ingest", options_.dry_run);
    const std::string tree = folder_.path().string();
    // A tree that has moved keeps its journal, since each file is compared with its entry anyway.
    const std::optional<std::string> owner = journal_->setting("tree");
    if (std::error_code ignored; owner && *owner != tree && fs::exists(*owner, ignored)) {
      refuse(Remedy::journal, "{} is the journal of {}; give this tree its own", path.string(),
             *owner);
    }
    if (owner) check_prefix(journal_->setting("prefix").value_or(""));
    journal_->accept();
    journal_->set("tree", tree);
    journal_->set("prefix", delivery_->prefix());
    if (options_.journal.empty() && !options_.dry_run) {
      run_.notice("the journal is " + path.string());
    }
    stores_.emplace(*journal_, archive_, schema_, *holdings_, map_ ? map_->fields : options_.fields,
                    run_);
  }

  /// Another prefix may be for another disk at the same place, but none may have been forgotten.
  void check_prefix(const std::string& earlier) const {
    if (earlier == delivery_->prefix() || delivery_->is_export()) return;
    if (options_.prefix.empty()) {
      refuse(
          "the last run on this tree had the prefix {}; give that again, or '.' to store its "
          "files once more with none",
          earlier);
    }
    run_.notice(
        fmt::format("the last run on this tree had {}; what it stored keeps its paths, and "
                    "a file under another path is another item",
                    earlier.empty() ? "no prefix" : "the prefix " + earlier));
  }

  /// Only as much of it as the files need, if they are few.
  void list_archive() {
    std::vector<std::string> paths;
    std::set<ObjectId> items;
    bool by_path = delivery_->tree().files() <= Holdings::most_paths;
    if (by_path && restore_) {
      restore_->holdings().each([&](const Held& record) {
        paths.push_back(record.path);
        items.insert(record.place.item);
      });
    }
    if (by_path) {
      delivery_->each_file([&](const Tree::Listed& file) {
        if (!Restore::takes(file)) paths.push_back(path_in_cell(file));
      });
    }
    by_path = by_path && paths.size() <= Holdings::most_paths && std::ranges::count(paths, "") == 0;
    const Context& context = run_.context();
    const std::string shortfall = by_path ? holdings_->read(archive_, schema_, paths, context)
                                          : holdings_->read(archive_, schema_, context);
    const std::string more =
        by_path ? holdings_->read_items(archive_, schema_, items, context) : "";
    stores_->note_listing(shortfall.empty() ? more : shortfall);
    if (!restore_ && !holdings_->knows_paths(schema_) && holdings_->size() > 0) {
      run_.notice(
          "no field that can be queried holds the files' paths, so only the journal knows "
          "which of them the cell has");
    }
  }

  std::string path_in_cell(const Tree::Listed& file) const {
    const std::string path = delivery_->prefix() + file.path;
    const Arrival arrival{.described = file_fields_->describe(path, {}, std::string(64, '0')),
                          .given = delivery_->given(file)};
    return holdings_->path_in(arrival.fields());
  }

  void store_files() {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    delivery_->each_file([&](const Tree::Listed& file) {
      files += Restore::takes(file) ? 0 : 1;
      bytes += Restore::takes(file) ? 0 : file.size;
    });
    if (restore_ && files == 0) return;
    run_.begin(options_.dry_run ? "checking" : "storing", files, bytes);
    delivery_->each_file([&](const Tree::Listed& file) {
      if (Restore::takes(file)) return;
      const auto item = [this, file](const Entry& entry) {
        return Run::Item{.name = file.path,
                         .bytes = file.size,
                         .work = [this, file, entry](const Progress& progress) {
                           return take(file, entry, progress);
                         }};
      };
      const auto marks = [this, file](std::string earlier) {
        return delivery_->given(file).tentative_marks(std::move(earlier));
      };
      stores_->submit({.key = delivery_->prefix() + file.path,
                       .version = std::to_string(file.size),
                       .store_id = random_store_id(),
                       .marks = marks,
                       .item = item});
    });
    stores_->drain();
    run_.wait();
    for (const auto& [remedy, number] : notices_) {
      if (number <= most_notices_of_a_kind) continue;
      run_.notice(fmt::format("further files that {}: {}",
                              remedy == Remedy::prefix ? "nothing ties to what has their path"
                                                       : "differ from their current version",
                              number - most_notices_of_a_kind));
    }
  }

  /// Runs on a worker.
  Run::Finish take(const Tree::Listed& listed, Entry entry, const Progress& progress) {
    const File file = delivery_->open(listed);
    const FileWatch watch{file};
    std::string stamp = stamp_of(file);
    if (!stamp.empty()) stamp += ' ' + listed.sums;
    const std::optional<Held> held = stores_->confirm(entry);
    if (held && entry.sha1.empty()) entry.sha1 = to_string(held->system.sha1);
    const Sums sums = !stamp.empty() && stamp == entry.stamp && !entry.sha1.empty()
                          ? Sums{{"sha1", entry.sha1}, {"sha256", entry.sha256}}
                          : read(listed, file);
    check_unchanged(watch);

    const std::string path = delivery_->prefix() + listed.path;
    const Timestamp mtime = detail::mtime_of(watch.status());
    std::string marks = entry.marks;
    for (const Sighting& seen : entry.elsewhere) marks += seen.marks;
    const Arrival arrival{.size = static_cast<std::uint64_t>(watch.status().st_size),
                          .sha1 = parse_sha1(sums.at("sha1")),
                          .sha256 = sums.at("sha256"),
                          .described = file_fields_->describe(path, mtime, sums.at("sha256")),
                          .given = delivery_->given(listed),
                          .marks = std::move(marks)};
    check_digest(arrival.given.values(), options_.fields, arrival.sha256);
    std::vector<Sighting> sightings = entry.elsewhere;
    if (entry.id || entry.item) sightings.insert(sightings.begin(), entry);
    Filing filing = filer_->file(arrival, sightings);
    if (filing.action == Filing::Action::store && lacks_mtime(arrival)) {
      filing.notices.push_back({std::string{impossible_mtime_notice}});
    }

    std::optional<Stored> stored;
    if (filing.action == Filing::Action::correct || filing.action == Filing::Action::store) {
      check_fit(filing, arrival);
      if (!options_.dry_run)
        stored = send(filing, arrival, source_of(file, watch), entry, progress);
    }

    // A file that only has a withdrawn item's data stays tied to its own.
    if (filing.action != Filing::Action::pass_over || !held) {
      if (filing.match && filing.match->id() != entry.id) entry.indexed = true;
      if (filing.match) entry.id = filing.match->id();
      entry.item = filing.current ? std::optional{filing.current->place.item} : std::nullopt;
      if (!filing.current && stored) entry.item = stored->id;
      entry.sha1 = sums.at("sha1");
      entry.sha256 = arrival.sha256;
      entry.stamp = stamp;
      // An earlier run's record that is not listed yet may still become current.
      const bool is_open = !stored && !stores_->sees_earlier_runs();
      entry.marks = filing.action == Filing::Action::pass_over
                        ? ""
                        : arrival.given.marks(entry.marks, is_open);
    }
    return [this, path, entry, filing, stored, size = arrival.size] {
      settle(path, entry, filing, stored, size);
    };
  }

  /// The SHA-1 ties what is sent later to what is read now.
  Sums read(const Tree::Listed& listed, const File& file) const {
    return BagReader::check(listed, file, {"sha1", "sha256"}, run_.context());
  }

  bool lacks_mtime(const Arrival& arrival) const {
    const std::string name = file_fields_->name_of("file.mtime");
    return !name.empty() && !arrival.fields().contains(name);
  }

  /// Read-only fields may be kept from the version before, but not set.
  void check_fit(const Filing& filing, const Arrival& arrival) const {
    Metadata described = arrival.described;
    for (const auto& [name, value] : arrival.given.values()) described.erase(name);
    if (filing.action == Filing::Action::store) schema_.fit(described, delivery_->is_export());
  }

  Stored send(const Filing& filing, const Arrival& arrival, Source source, const Entry& entry,
              const Progress& progress) const {
    return stores_->send(entry, [&](StoreOptions how) {
      if (filing.action == Filing::Action::correct) return filer_->correct(filing, how);
      how.sha1 = arrival.sha1;
      how.progress = progress;
      how.place = filing.place;
      how.after = filing.after;
      return archive_.store(std::move(source), filing.fields, how);
    });
  }

  void settle(const std::string& path, const Entry& entry, const Filing& filing,
              const std::optional<Stored>& stored, std::uint64_t size) {
    for (const auto& [words, remedy] : filing.notices) {
      if (!remedy || ++notices_[*remedy] <= most_notices_of_a_kind) {
        run_.notice(fmt::format("{} {}", path, words), remedy);
      }
    }
    for (const std::string& former : filing.former_paths) {
      if (path_from_cell(former) != path)
        stores_->untie(path_from_cell(former), filing.current.value().place.item);
    }
    if (filing.action == Filing::Action::keep) {
      stores_->keep(path, entry);
      return announce({.path = path, .id = filing.current.value().id(), .unchanged = true});
    }
    if (filing.action == Filing::Action::pass_over) {
      ++summary_.withdrawn;
      stores_->remember(path, entry);
      return announce({.path = path, .id = filing.current.value().id(), .withdrawn = true});
    }
    const bool corrects = filing.action == Filing::Action::correct;
    const bool found = stored && stored->found;
    if (stored) stores_->record(path, path, entry, *stored);
    if (!found) {
      ++summary_.done;
      summary_.corrected += corrects ? 1 : 0;
      summary_.bytes += corrects ? 0 : size;
    }
    announce({.path = path,
              .id = stored ? std::optional{stored->id} : std::nullopt,
              .unchanged = found,
              .corrected = corrects && !found});
  }

  void announce(IngestedFile file) const {
    file.path = path_for_cell(file.path);
    if (options_.on_file) options_.on_file(file);
  }

  const Client& archive_;
  const IngestOptions& options_;
  Folder folder_;
  Schema schema_;
  Summary summary_;
  std::optional<Delivery> delivery_;
  std::optional<FileFields> file_fields_;
  std::optional<Holdings> holdings_;
  std::optional<Journal> journal_;
  std::optional<StoreLog> stores_;
  std::optional<Filer> filer_;
  std::map<Remedy, std::uint64_t> notices_;
  // For a bag that st5800 exported.
  std::optional<CopyMap> map_;
  std::optional<Restore> restore_;
  Run run_;
};

}  // namespace

Summary ingest(const Client& archive, const fs::path& tree, const IngestOptions& options) {
  return Ingest{archive, tree, options}.run();
}

}  // namespace st5800::bulk
