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
    if (options_.full) file.check();
    if (const auto error = catalogue.displacement()) run_.fail(*error);
    result_.catalogue = std::filesystem::absolute(file.path());
    Census& census =
        census_.emplace(catalogue, archive_, schema_, run_,
                        [this](const ObjectId& id, bool was_wanted, const Error& error) {
                          if (was_wanted) catalogue_->leave_unread(id);
                          run_.fail(error);
                        });
    result_.is_new = catalogue.entries().size() == 0;

    const std::string position = list_changes();
    const IdRange slice = list_slice();
    census.doubt_what_was_removed();
    census.ask(std::bind_front(&Sync::on_found, this));
    census.ask(std::bind_front(&Sync::on_found, this));  // For what new withdrawals name.
    census.enter_placeholders();
    census.explain();
    census.each_untried([&](const ObjectId& id, bool is_wanted) {
      ++result_.left;
      if (is_wanted && !run_.stopped()) catalogue.leave_unread(id);
    });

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
  /// Returns the feed's new position.
  std::string list_changes() {
    const CatalogueFile& file = catalogue_->file();
    std::string position = file.setting("position");
    for (const auto rows = file.select("SELECT id FROM unread"); rows->step();)
      census_->want(id_in(*rows, 0));
    catalogue_->remember(inventory_.read_changes({}, position, result_, [&](const Row& row) {
      const auto known = result_.is_new ? std::nullopt : catalogue_->find(row.id());
      if (!known || !known->is_expected()) census_->want(row.id());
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
    if (result_.is_new) return slice;
    census_->list(slice);
    census_->compare(slice, [&](const ObjectId& id) { census_->want(id); });
    return slice;
  }

  void on_found(const AnyRecord& record, bool was_wanted) {
    if (!was_wanted) return;
    ++result_.done;
    result_.bytes += record.system.size;
    result_.unreadable += record.unreadable ? 1 : 0;
    if (const auto withdrawal = withdrawal_of(record)) {
      for (const ObjectId& id : withdrawal->ids) census_->doubt(id);
    }
  }

  /// The position may pass what was left unread, since that is written before it.
  void move_on(const std::string& position, const IdRange& slice) {
    catalogue_->set("position", position);
    catalogue_->set("slice", slice.through ? to_string(*slice.through) : "");
    if (census_->count_wanted() == 0) catalogue_->note_whole(result_);
    catalogue_->end_run();
  }

  const Client& archive_;
  const SyncOptions& options_;
  Schema schema_;
  Inventory inventory_;
  Synced result_;
  std::optional<HiveCatalogue> catalogue_;
  std::optional<Census> census_;
  Run run_;
};

}  // namespace

Synced sync_catalogue(const Client& archive, const SyncOptions& options) {
  return Sync{archive, options}.run();
}

}  // namespace st5800::bulk
