#include "sdk/bulk/copy/withdrawals.hpp"

#include <st5800/catalogue.hpp>

#include "sdk/bulk/catalogue/removals.hpp"
#include "sdk/bulk/files/field_map.hpp"

#include <fmt/format.h>

#include <memory>

namespace st5800::bulk {
namespace {

/// One withdrawal on its way to the target. work() runs on a worker, and report() after it.
class Carry {
 public:
  Carry(Originals& source, const Client& target, const CopyMap& map, const CopyOptions& options,
        Run& run, const Held& withdrawal, Covered covered)
      : source_{source},
        target_{target},
        map_{map},
        options_{options},
        run_{run},
        withdrawal_{withdrawal},
        covered_{std::move(covered)},
        original_{source.open(withdrawal)},
        copy_{covered_.copy} {}

  void work() {
    if (map_.keeps_links) {
      // It is stored under each name by which the target knows the item.
      for (const HeldItem& item : covered_.items) {
        if (!item.is_withdrawn()) store(item.versions.back().place.item);
      }
      if (!copy_ && !is_new_) store(withdrawal_.place.item);
    }
    if (!options_.remove_withdrawn || options_.dry_run) return;
    for (const HeldItem& item : covered_.items) remove(item);
    for (const Held& stray : covered_.strays) remove(stray);
  }

  void report() const {
    Summary& summary = run_.summary();
    std::vector<Held> held = covered_.strays;
    for (const HeldItem& item : covered_.items) held.push_back(item.versions.back());
    for (const Held& last : held) {
      const std::string name = last.path.empty()
                                   ? to_string(last.id())
                                   : fmt::format("{} ({})", last.path, to_string(last.id()));
      if (options_.remove_withdrawn) {
        ++summary.removed;
        run_.notice(fmt::format("{} was withdrawn, and {} removed from the target", name,
                                options_.dry_run ? "would be" : "is"));
      } else {
        ++summary.withdrawn;
        run_.notice(fmt::format("{} was withdrawn, and the target still holds its data", name),
                    Remedy::remove_withdrawn);
      }
    }
    if (!covered_.alike.empty()) {
      run_.notice(fmt::format(
          "records of the target with no path have data that was withdrawn by {}, "
          "and are left as they are: {}, such as {}",
          to_string(withdrawal_.id()), covered_.alike.size(), to_string(covered_.alike.front())));
    }
    if (map_.keeps_links) {
      ++(is_new_ ? summary.done : summary.unchanged);
      source_.announce(withdrawal_, {.copy = copy_, .unchanged = !is_new_});
    } else if (!map_.without_items) {
      run_.fail({ErrorCode::rejected,
                 fmt::format("the withdrawal {} is not copied, since the target's schema lacks the "
                             "fields for it, so nothing there keeps its item from coming back",
                             to_string(withdrawal_.id())),
                 {.remedies = {Remedy::item_fields, Remedy::without_items}}});
    }
  }

 private:
  const Record& record() {
    if (!record_) record_ = original_.read();
    return *record_;
  }

  void store(const ObjectId& item) {
    is_new_ = true;
    if (options_.dry_run) return;
    Metadata values = mapped(map_.fields, record().fields);
    for (const auto& [name, value] : record().fields) {
      if (fields::is_withdrawal(name)) values.emplace(name, value);
    }
    StoreOptions how{.store_id = copy_ ? random_store_id() : store_id_of_copy(withdrawal_.id()),
                     .allow_read_only = true,
                     .context = run_.context(),
                     .place = withdrawal_.place};
    how.place->item = item;
    const Stored stored = target_.store(Source::memory(std::string_view{}), values, how);
    if (!stored.indexed) {
      target_.remove(stored.id, run_.context());
      throw Error{ErrorCode::incomplete, "the target does not index it; run this again later"};
    }
    if (!copy_) copy_ = stored.id;
  }

  void remove(const HeldItem& item) {
    if (item.is_withdrawn() || map_.keeps_links) {
      const Withdrawn done =
          target_.withdraw(item.versions.back().place.item, withdrawal_of(record()).value().reason,
                           {.path_field = map_.target_path, .context = run_.context()});
      for (const Record& deleted : done.deleted) note_removal(deleted.system.id);
      return;
    }
    for (const Held& version : item.versions) remove(version);
  }

  void remove(const Held& version) {
    try {
      remove_record(target_, version.id(), run_.context());
    } catch (const Error& error) {
      // Another withdrawal may be about it too.
      if (error.code() != ErrorCode::not_found) throw;
    }
  }

  Originals& source_;
  const Client& target_;
  const CopyMap& map_;
  const CopyOptions& options_;
  Run& run_;
  Held withdrawal_;
  Covered covered_;
  Originals::Original original_;
  std::optional<Record> record_;
  std::optional<ObjectId> copy_;
  bool is_new_ = false;
};

}  // namespace

void carry_withdrawals(Originals& source, const Client& target, const CopyPlan& plan,
                       const CopyMap& map, const CopyOptions& options, Run& run) {
  const std::uint64_t total = source.holdings().count_withdrawals();
  if (total == 0) return;
  run.begin("copying withdrawals", total, 0);
  // An item may have several, and is dealt with by the first.
  const Database seen = scratch_database("CREATE TABLE items (item TEXT PRIMARY KEY)");
  Statement claim = seen.prepare("INSERT OR IGNORE INTO items VALUES (?)");
  const auto is_claimed = [&](const std::string& name) {
    claim.with(name).step();
    return sqlite3_changes(seen.handle()) == 0;
  };
  source.holdings().each([&](const Held& withdrawal) {
    if (!withdrawal.is_withdrawal || run.stopped()) return;
    Covered covered = plan.covered_by(withdrawal);
    std::erase_if(covered.items, [&](const HeldItem& item) {
      return is_claimed(to_string(item.versions.back().place.item));
    });
    std::erase_if(covered.strays, [&](const Held& stray) {
      return is_claimed("version " + to_string(stray.id()));
    });
    const auto carry =
        std::make_shared<Carry>(source, target, map, options, run, withdrawal, std::move(covered));
    run.submit({.name = "the withdrawal " + to_string(withdrawal.id()),
                .work = [carry](const Progress&) -> Run::Finish {
                  carry->work();
                  return [carry] { carry->report(); };
                }});
  });
  run.wait();
}

}  // namespace st5800::bulk
