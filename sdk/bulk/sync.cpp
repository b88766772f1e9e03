#include <st5800/catalogue.hpp>

#include "sdk/bulk/catalogue/census.hpp"
#include "sdk/bulk/catalogue/kinship.hpp"
#include "sdk/bulk/hive/inventory.hpp"

namespace st5800::bulk {
namespace {

/// A cell tells of a deletion only by leaving the record out of a list. So that the cost of a sync
/// does not grow with the archive, each lists only a slice.
constexpr std::int64_t records_in_slice = 50'000;

class Sync {
 public:
  Sync(const Client& archive, const SyncOptions& options)
      : archive_{archive},
        options_{options},
        schema_{archive.schema(options.run.context)},
        inventory_{archive, {}, options.until, options.run.context},
        run_{options.run, {archive}, result_} {}

  Synced run() {
    HiveCatalogue& catalogue =
        catalogue_.emplace(options_.catalogue, archive_, inventory_.hive(), run_);
    const CatalogueFile& file = catalogue.file();
    result_.catalogue = std::filesystem::absolute(file.path());
    Census& census = census_.emplace(catalogue, archive_, schema_, run_);

    const std::string position = list_changes();
    const IdRange slice = list_slice();
    census.doubt_what_was_removed();
    fetch_wanted();
    census.ask([](const AnyRecord& /*record*/) {});
    census.explain();

    if (run_.stopped()) {
      catalogue.flush();
    } else {
      move_on(position, slice);
    }
    result_.gone = census.gone();
    result_.lost =
        file.number("SELECT count(*) FROM records WHERE fate = ?", static_cast<int>(Fate::lost));
    return result_;
  }

 private:
  void want(const ObjectId& id) { want_.with(id.bytes()).step(); }

  /// Returns the feed's new position.
  std::string list_changes() {
    const CatalogueFile& file = catalogue_->file();
    std::string position = file.setting("position");
    for (const auto rows = file.select("SELECT id FROM unread"); rows->step();)
      want(id_in(*rows, 0));
    const bool is_empty = catalogue_->entries().size() == 0;
    catalogue_->remember(inventory_.read_changes({}, position, result_, [&](const Row& row) {
      const auto known = is_empty ? std::nullopt : catalogue_->find(row.id());
      if (!known || known->fate) want(row.id());
    }));
    return position;
  }

  IdRange next_slice() const {
    const CatalogueFile& file = catalogue_->file();
    IdRange slice;
    if (options_.full || catalogue_->is_estranged()) return slice;
    if (catalogue_->entries().size() <= records_in_slice) return slice;
    const std::string after = file.setting("slice");
    if (!after.empty()) slice.after = ObjectId::parse(after);
    const auto end = file.select("SELECT id FROM records WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?",
                                 slice.after.value_or(ObjectId{}).bytes(), records_in_slice - 1);
    if (end->step()) slice.through = id_in(*end, 0);
    return slice;
  }

  IdRange list_slice() {
    const IdRange slice = next_slice();
    result_.looked_for_all = !slice.after && !slice.through;
    if (catalogue_->entries().size() == 0) return slice;
    census_->list(slice);
    census_->compare(slice, [&](const ObjectId& id) { want(id); });
    return slice;
  }

  void fetch_wanted() {
    run_.begin("reading records", count(scratch_, "SELECT count(*) FROM wanted"), 0);
    Statement rows = scratch_.prepare(
        "SELECT id FROM wanted ORDER BY row_number() OVER (PARTITION BY substr(id, 3, 1) ORDER BY "
        "id), id");
    while (!run_.stopped() && rows.step()) {
      const ObjectId id = id_in(rows, 0);
      const auto work = [this, id](const Progress&) -> Run::Finish {
        return [this, id, record = find_record(archive_, id, run_.context())] {
          if (record) add(*record);
          strike_.with(id.bytes()).step();
        };
      };
      run_.submit({.cell = id.cell(), .work = work});
    }
    run_.wait();
    catalogue_->flush();
  }

  void add(const AnyRecord& record) {
    catalogue_->enter(record);
    ++result_.done;
    result_.bytes += record.system.size;
    result_.unreadable += record.unreadable ? 1 : 0;
    if (const auto withdrawal = withdrawal_of(record)) {
      for (const ObjectId& id : withdrawal->ids) census_->doubt(id);
    }
  }

  /// The position passes a record that could not be read, so that is kept with it.
  void move_on(const std::string& position, const IdRange& slice) {
    const CatalogueFile& file = catalogue_->file();
    catalogue_->later([&] {
      file.change("DELETE FROM unread");
      for (Statement rows = scratch_.prepare("SELECT id FROM wanted"); rows.step();) {
        file.change("INSERT INTO unread VALUES (?)", rows.blob(0));
      }
      file.set("position", position);
      file.set("slice", slice.through ? to_string(*slice.through) : "");
    });
    if (count(scratch_, "SELECT count(*) FROM wanted") == 0) catalogue_->note_whole(result_);
    catalogue_->finish();
  }

  const Client& archive_;
  const SyncOptions& options_;
  Schema schema_;
  Inventory inventory_;
  Synced result_;
  std::optional<HiveCatalogue> catalogue_;
  std::optional<Census> census_;
  Database scratch_ = scratch_database("CREATE TABLE wanted (id BLOB PRIMARY KEY) WITHOUT ROWID");
  Statement want_ = scratch_.prepare("INSERT OR IGNORE INTO wanted VALUES (?)");
  Statement strike_ = scratch_.prepare("DELETE FROM wanted WHERE id = ?");
  Run run_;
};

}  // namespace

Synced sync_catalogue(const Client& archive, const SyncOptions& options) {
  return Sync{archive, options}.run();
}

}  // namespace st5800::bulk
