#include "mock-server/adopt/adopt.hpp"

#include "mock-server/adopt/family_data.hpp"
#include "mock-server/adopt/old_schema.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/threads/parallel.hpp"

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
    take_survey(options_.restore);
    require_same_hive();
    prepare();
    if (survey_->counts().lacking > 0) {
      adopt_lacking();
      take_survey({});
    }
    compare();
    for (const ObjectId& id : options_.restore.ids) {
      if (!hive_.find(id) && !failed_.contains(id))
        fail(id, "it cannot be restored: it is not there, or is withdrawn");
    }
    hive_.change([&](Manifest& manifest) { manifest.adopting.erase(old_.name()); });
    result_.comparison.failed = failed_.size();
    require_until(result_.comparison.listing);
    return result_;
  }

 private:
  void take_survey(const Restore& restore) {
    const Survey::Counts& counts = survey_.emplace(old_, hive_, restore, reporter_).counts();
    result_.comparison = {.same = counts.same,
                          .deleted = counts.deleted,
                          .own = counts.own,
                          .listing = survey_->listing()};
  }

  void require_until(bulk::Coverage& listing) const {
    const std::optional<Timestamp> vouched =
        listing.integrity_time ? listing.integrity_time : listing.began;
    if (!options_.until || !listing.shortfall.empty() || vouched >= options_.until) return;
    listing.shortfall = fmt::format(
        "the old hive vouches for what was stored before {}, and not until {}",
        st5800::to_string(vouched.value_or(Timestamp{})), st5800::to_string(*options_.until));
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
    std::vector<std::string> notices;
    hive_.change([&](Manifest& manifest) {
      notices = take_schema(manifest, schema, options_.schema_files, hive_.name());
      const std::size_t had = manifest.cells.size();
      for (const CellId cell : survey_->listing().cells) {
        if (std::ranges::count(manifest.cells, cell) == 0) manifest.cells.push_back(cell);
      }
      if (had == 0 || had == manifest.cells.size()) return;
      notices.push_back(
          fmt::format("the new hive keeps the cells that it had; in the order of their ports, "
                      "its cells are now {}",
                      fmt::join(manifest.cells, ", ")));
    });
    for (const std::string& notice : notices) reporter_.notice(notice);
  }

  void adopt_lacking() {
    each_family([&](const Family& family) {
      FamilyData data{old_, hive_, family.held};
      for (const ObjectId& id : family.lacking) {
        try_hard(id, [&] { adopt_record(id, data); });
        reporter_.progress("adopting", ++done_, survey_->counts().lacking);
      }
    });
  }

  void compare() {
    const Survey::Counts& counts = survey_->counts();
    each_family([&](const Family& family) {
      for (const ObjectId& id : family.lacking) try_hard(id, [&] { judge_lacking(id); });
      for (const ObjectId& id : family.doubtful) try_hard(id, [&] { judge_doubtful(id); });
      for (const ObjectId& id : family.withdrawn) try_hard(id, [&] { judge_withdrawn(id); });
      done_ += family.lacking.size() + family.doubtful.size() + family.withdrawn.size();
      reporter_.progress("comparing", done_, counts.lacking + counts.doubtful + counts.withdrawn);
    });
  }

  void each_family(const std::function<void(const Family&)>& work) {
    done_ = 0;
    detail::work_through(
        options_.jobs, [&] { return survey_->next(); }, work);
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

  void adopt_record(const ObjectId& id, FamilyData& data) {
    std::optional<NewRecord> record = old_.find(id);
    if (!record || survey_->is_withdrawn(*record->adopted, record->fields)) return;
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

  void judge_lacking(const ObjectId& id) {
    const std::optional<NewRecord> record = old_.find(id);
    if (!record) return fail(id, "the old hive lists it, but has no such record");
    count(survey_->is_withdrawn(*record->adopted, record->fields) ? result_.comparison.deleted
                                                                  : result_.comparison.newer);
  }

  void judge_doubtful(const ObjectId& id) {
    const std::optional<NewRecord> record = old_.find(id);
    const std::optional<Archive::StoredRecord> held = hive_.find(id);
    if (!held) return count(result_.comparison.deleted);
    if (record && record->adopted == held->system) return count(result_.comparison.same);
    if (record) return fail(id, "its size, SHA-1 or creation time is not the same in both hives");
    if (!old_.is_live()) return;  // A bag need not have all of its hive.
    reporter_.failure(fmt::format("{}: the old hive does not have it", to_string(id)));
    count(result_.comparison.gone);
  }

  // Only a withdrawal shows that a record was meant to go. Another may have been lost.
  void judge_withdrawn(const ObjectId& id) {
    if (options_.remove_withdrawn) {
      if (hive_.find(id)) hive_.archive_of(id).remove(id);
      count(result_.removed);
    } else {
      reporter_.failure(fmt::format("{}: it has been withdrawn", to_string(id)));
      count(result_.comparison.withdrawn);
    }
  }

  /// Before the first record with an old creation time, the index stops vouching for the past.
  void begin_adopting() {
    const std::scoped_lock lock{mutex_};
    if (!is_adopting_) hive_.note_adopt_from(old_.name());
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

  OldHive& old_;
  NewHive hive_;
  const AdoptOptions& options_;
  const Reporter& reporter_;
  std::optional<Survey> survey_;
  std::atomic<std::uint64_t> done_ = 0;

  std::mutex mutex_;
  Adopted result_;

  bool is_adopting_ = false;
  std::set<ObjectId> failed_;
};

}  // namespace

Adopted adopt(OldHive& old, Storage& storage, const AdoptOptions& options,
              const Reporter& reporter) {
  return Adopter{old, storage, options, reporter}.run();
}

}  // namespace st5800::mock
