#include "mock-server/adopt/adopt.hpp"

#include "mock-server/adopt/family_data.hpp"
#include "mock-server/adopt/old_schema.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/parallel.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::mock {
namespace {

constexpr int attempts = 3;

/// Whether every other record would fail in the same way.
bool ends_run(const Error& error) { return error.code() == ErrorCode::full || is_disk_full(error); }

class Adopter {
 public:
  Adopter(OldHive& old, Storage& storage, const AdoptOptions& options, const Reporter& reporter)
      : old_{old}, hive_{storage}, options_{options}, reporter_{reporter} {}

  Adopted run() {
    Manifest trial = *hive_.manifest();  // A conflict is refused before the long listing.
    take_schema(trial, old_.schema(), options_.schema_files, hive_.name());
    take_survey();
    require_same_hive();
    prepare();
    settle_all("adopting");
    if (std::exchange(must_compare_, false)) {
      is_comparing_ = true;
      take_survey();
      settle_all("comparing");
    }
    hive_.set_adopting(false);
    result_.comparison.failed = failed_.size();
    return result_;
  }

 private:
  void take_survey() {
    const Survey::Counts& counts =
        survey_.emplace(old_, hive_, is_comparing_ ? Restore{} : options_.restore, reporter_)
            .counts();
    result_.comparison = {.same = counts.same,
                          .deleted = counts.deleted,
                          .own = counts.own,
                          .listing = survey_->listing()};
  }

  // With a wrong address, all that was adopted before would seem to have been deleted.
  void require_same_hive() const {
    const Survey::Counts& counts = survey_->counts();
    const bool lists_any = counts.same + counts.deleted + counts.doubtful > counts.unlisted;
    const std::uint64_t adopted = counts.unlisted + counts.elsewhere;
    if (!old_.is_live() || lists_any || adopted == 0) return;
    if (const std::string& shortfall = survey_->listing().shortfall; !shortfall.empty()) {
      throw detail::make_error(
          ErrorCode::incomplete,
          "the hive at --from lists none of the {} records that {} has adopted: {}", adopted,
          hive_.name(), shortfall);
    }
    detail::refuse(
        "the hive at --from has none of the {} records that {} has adopted, so it is another hive; "
        "check the address, or adopt it into a place of its own",
        adopted, hive_.name());
  }

  void prepare() {
    const Schema schema = old_.schema();  // After the listing, so that it covers every record.
    std::vector<std::string> unplaced;
    const std::vector<CellId> cells_before = hive_.manifest()->cells;
    hive_.change([&](Manifest& manifest) {
      unplaced = take_schema(manifest, schema, options_.schema_files, hive_.name());
      for (const CellId cell : survey_->listing().cells) {
        if (std::ranges::count(manifest.cells, cell) == 0) manifest.cells.push_back(cell);
      }
    });
    if (const auto cells = hive_.manifest()->cells;
        !cells_before.empty() && cells != cells_before) {
      reporter_.notice(
          fmt::format("the new hive keeps the cells that it had; in the order of their "
                      "ports, its cells are now {}",
                      fmt::join(cells, ", ")));
    }
    if (!unplaced.empty()) {
      constexpr std::size_t shown = 5;
      const std::size_t count = unplaced.size();
      unplaced.resize(std::min(count, shown));
      reporter_.notice(fmt::format(
          "{} of the old hive's fields are in no schema file ({}{}); they are kept and can be "
          "queried, but to have its WebDAV views too, give its schema files with --schema",
          count, fmt::join(unplaced, ", "), count > shown ? ", ..." : ""));
    }
  }

  void settle_all(std::string_view stage) {
    const std::uint64_t total = survey_->counts().lacking + survey_->counts().doubtful;
    std::atomic<std::uint64_t> done = 0;
    const auto settle = [&](const Family& family) {
      FamilyData data{old_, hive_, family.held};
      for (const ObjectId& id : family.lacking) {
        try_hard(id, [&] { settle_lacking(id, data); });
        reporter_.progress(stage, ++done, total);
      }
      for (const ObjectId& id : family.doubtful) {
        try_hard(id, [&] { settle_doubtful(id); });
        reporter_.progress(stage, ++done, total);
      }
    };
    detail::work_through(
        options_.jobs, [&] { return survey_->next(); }, settle);
  }

  /// Throws only what ends the run.
  void try_hard(const ObjectId& id, const std::function<void()>& work) {
    if (const std::scoped_lock lock{mutex_}; failed_.contains(id)) return;
    for (int attempt = 1;; ++attempt) {
      try {
        return work();
      } catch (const Error& error) {
        if (ends_run(error)) throw;
        if (error.code() == ErrorCode::unavailable) {
          hive_.await_storage();
          old_.check(id);
        }
        if (attempt == attempts) return fail(id, error.what());
      }
    }
  }

  void settle_lacking(const ObjectId& id, FamilyData& data) {
    std::optional<NewRecord> record = old_.find(id);
    if (!record && is_comparing_) return fail(id, "the old hive lists it, but has no such record");
    if (!record) return note(must_compare_);
    if (survey_->is_withdrawn({*record->adopted, record->fields}))
      return count(result_.comparison.deleted);
    if (is_comparing_) return count(result_.comparison.newer);
    begin_adopting();
    // An earlier attempt may have succeeded, and not have heard so.
    if (hive_.find(id)) return count(result_.records);

    record->fields = hive_.indexable(record->fields);
    const auto [sha256, is_shared] = data.adopt(*record);
    if (const auto given = record->fields.find("file.sha256");
        given != record->fields.end() && given->second.type() == Type::binary &&
        given->second != Value{sha256}) {
      reporter_.notice(fmt::format(
          "{} is adopted as it is: its data has its SHA-1, but not the digest in its file.sha256",
          to_string(id)));
    }
    const std::scoped_lock lock{mutex_};
    ++result_.records;
    result_.bytes += is_shared ? 0 : record->adopted->size;
  }

  void settle_doubtful(const ObjectId& id) {
    const std::optional<NewRecord> record = old_.find(id);
    const std::optional<Archive::StoredRecord> held = hive_.find(id);
    if (!held) return note(must_compare_);
    if (record && record->adopted == held->system) return count(result_.comparison.same);
    if (record) return fail(id, "its size, SHA-1 or creation time is not the same in both hives");
    if (!old_.has_deleted(id)) return;
    if (options_.remove_deleted && !is_comparing_) {
      note(must_compare_);
      hive_.archive_of(id).remove(id);
      return count(result_.removed);
    }
    const std::scoped_lock lock{mutex_};
    ++result_.comparison.gone;
    if (gone_.insert(id).second) {
      reporter_.failure(fmt::format("{}: the old hive no longer has it", to_string(id)));
    }
  }

  /// Before the first record with an old creation time, the index stops vouching for the past.
  void begin_adopting() {
    const std::scoped_lock lock{mutex_};
    must_compare_ = true;
    if (!is_adopting_) hive_.set_adopting(true);
    is_adopting_ = true;
  }

  void fail(const ObjectId& id, std::string_view cause) {
    const std::scoped_lock lock{mutex_};
    failed_.insert(id);
    reporter_.failure(fmt::format("{}: {}", to_string(id), cause));
  }

  void count(std::uint64_t& counter) {
    const std::scoped_lock lock{mutex_};
    ++counter;
  }

  void note(bool& flag) {
    const std::scoped_lock lock{mutex_};
    flag = true;
  }

  OldHive& old_;
  NewHive hive_;
  const AdoptOptions& options_;
  const Reporter& reporter_;
  std::optional<Survey> survey_;
  bool is_comparing_ = false;  // It is the second pass, which changes nothing.

  std::mutex mutex_;
  Adopted result_;
  bool must_compare_ = false;
  bool is_adopting_ = false;
  std::set<ObjectId> failed_;
  std::set<ObjectId> gone_;
};

}  // namespace

Adopted adopt(OldHive& old, Storage& storage, const AdoptOptions& options,
              const Reporter& reporter) {
  return Adopter{old, storage, options, reporter}.run();
}

void give_up_adopting(Storage& storage) {
  storage.change([](Manifest& manifest) { manifest.adopting = false; });
}

}  // namespace st5800::mock
