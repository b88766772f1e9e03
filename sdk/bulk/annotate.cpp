#include <st5800/corrections.hpp>

#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/corrections/targets.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"
#include "sdk/bulk/sheet/listing.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace st5800::bulk {
namespace {

Record amended(Record record, const Amendment& amendment) {
  for (const std::string& name : amendment.unset) record.fields.erase(name);
  for (const auto& [name, value] : amendment.set) record.fields.insert_or_assign(name, value);
  return record;
}

/// The corrections that an earlier run may have made of records with no links and no path.
/// Thread-safe.
class Lookalikes {
 public:
  void add(const Record& record) {
    const std::lock_guard lock{mutex_};
    records_.emplace(std::pair{essence_of(record), record.system.created}, record.system.id);
  }

  /// One that is newer than `wanted` and otherwise like it. Each is given out once.
  std::optional<ObjectId> take(const Record& wanted) {
    const std::pair key{essence_of(wanted), wanted.system.created};
    const std::lock_guard lock{mutex_};
    const auto found = records_.upper_bound(key);
    if (found == records_.end() || found->first.first != key.first) return std::nullopt;
    return records_.extract(found).mapped();
  }

 private:
  std::mutex mutex_;
  std::multimap<std::pair<std::string, Timestamp>, ObjectId> records_;
};

class Annotation {
 public:
  Annotation(const Client& archive, const AnnotateOptions& options)
      : archive_{archive},
        options_{options},
        survey_{
            archive, options.fields,
            options.accept_partial ? Survey::Partial::accept : Survey::Partial::refuse_with_remedy,
            options.run.context},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    read_request();
    const Targets targets{options_, sheet_, survey_, run_};
    if (options_.query) {
      static_cast<Coverage&>(summary_) = survey_.coverage();
    } else if (!survey_.coverage().shortfall.empty()) {
      run_.notice("a later version cannot be ruled out: " + survey_.coverage().shortfall);
    }
    if (!survey_.keeps_items()) find_lookalikes(targets);

    run_.begin(options_.dry_run ? "checking" : "correcting", targets.size(), 0);
    targets.each(true, [&](const Target& target) {
      submit(target, [this, target](const Progress&) { return correct(target); });
    });
    run_.drain();
    targets.each(false, [&](const Target& target) {
      submit(target, [this, target, now = outcome_of(target.current)](const Progress&) {
        return compare(target, now);
      });
    });
    run_.wait();
    if (passed_over_ > 0) {
      run_.notice(fmt::format("empty cells over a value, which stays unless its field is unset: {}",
                              passed_over_));
    }
    return summary_;
  }

 private:
  /// What an item's current version is after the run.
  struct Outcome {
    std::optional<ObjectId> id{};  ///< Unset if a dry run would make it.
    std::string essence{};         ///< Empty if it has not been read.
  };

  void read_request() {
    const Schema& schema = survey_.schema();
    const Amendment& given = options_.amendment;
    if (!options_.ids.empty() + options_.query.has_value() + !options_.sheet.empty() > 1) {
      refuse("give the records to correct in one way: by OIDs, a query or a sheet");
    }
    for (const auto& [name, value] : given.set) {
      if (fields::is_automatic(name)) refuse("{} is filled in automatically", name);
    }
    common_ = {schema.fit(given.set), given.unset};
    for (const std::string& name : given.unset) {
      if (fields::is_automatic(name)) refuse("{} is filled in automatically", name);
      if (given.set.contains(name)) refuse("{} is both set and unset", name);
      if (!schema.at(name).writable && !name.starts_with("system.test.")) {
        refuse("{} is read-only in the schema", name);
      }
    }
    if (!options_.sheet.empty()) {
      sheet_ = read_sheet(options_.sheet, schema, options_.sheet_options, SheetKey::id_or_path,
                          run_.context());
      for (const std::string& notice : sheet_.notices()) run_.notice(notice);
    }
    if (given.set.empty() && given.unset.empty() && sheet_.fields().empty()) {
      refuse("there is nothing to correct: no field is set or unset");
    }
  }

  /// Only its data and fields show that a run which was killed has corrected such a record.
  void find_lookalikes(const Targets& targets) {
    std::set<ObjectId> named;
    std::map<Sha1, Timestamp> oldest;
    targets.each(true, [&](const Target& target) {
      const Held record = survey_.held().get(target.id).value();
      if (!survey_.is_traceless(record)) return;
      named.insert(target.id);
      const SystemRecord& system = record.system;
      Timestamp& time = oldest.emplace(system.sha1, system.created).first->second;
      time = std::min(time, system.created);
    });
    std::vector<ObjectId> later;
    Batches<Sha1> batches{[&](const auto& digests) {
      survey_.read(holding(digests), [&](const Held& record) {
        if (named.contains(record.id())) return;
        if (record.system.created > oldest.at(record.system.sha1)) later.push_back(record.id());
      });
    }};
    for (const auto& [digest, time] : oldest) batches.add(digest);
    batches.finish();

    run_.begin("comparing", later.size(), 0);
    for (const ObjectId& id : later) {
      run_.submit({.work = [this, id](const Progress&) -> Run::Finish {
                     const auto record = find_record(archive_, id, run_.context());
                     if (record && !record->unreadable) lookalikes_.add(*record);
                     return [] {};
                   },
                   .on_failure = [](const Error& error) { throw error; }});
    }
    run_.drain();
  }

  void submit(const Target& target, Run::Work work) {
    run_.submit({.name = target.row ? fmt::format("row {}", sheet_[*target.row].row) : "",
                 .cell = target.id.cell(),
                 .work = std::move(work)});
  }

  Amendment amendment_for(const Target& target, const Record& record) const {
    if (!target.row) return common_;
    Amendment amendment = common_;
    const SheetRow row = sheet_[*target.row];
    for (const auto& [name, value] : row.metadata) {
      std::erase(amendment.unset, name);
      amendment.set.erase(name);
      if (!is_listing_of(value, record.find(name))) amendment.set.emplace(name, value);
    }
    return amendment;
  }

  /// How many empty cells of its row leave a value standing.
  std::size_t cells_passed_over(const Target& target, const Record& wanted) const {
    if (!target.row) return 0;
    const Metadata given = sheet_[*target.row].metadata;
    return std::ranges::count_if(sheet_.fields(), [&](const std::string& name) {
      const Value* const value = wanted.find(name);
      return !given.contains(name) && !common_.set.contains(name) && value != nullptr &&
             !to_string(*value).empty();
    });
  }

  /// Runs on a worker, for a record that is current.
  Run::Finish correct(const Target& target) {
    const Record record = archive_.retrieve_metadata(target.id, run_.context());
    const Amendment amendment = amendment_for(target, record);
    const Record wanted = amended(record, amendment);
    Outcome outcome{.essence = essence_of(wanted)};
    if (outcome.essence == essence_of(record)) outcome.id = target.id;
    if (!outcome.id && survey_.held().path_in(record.fields).empty())
      outcome.id = lookalikes_.take(wanted);

    const bool unchanged = outcome.id.has_value();
    Stored stored;
    if (!unchanged && !options_.dry_run) {
      stored = archive_.amend(record, amendment,
                              {.path_field = survey_.path_field(),
                               .sha256_field = mapped(options_.fields, "file.sha256"),
                               .known_current = true,
                               .context = run_.context()});
      outcome.id = stored.id;
    }
    return [=, this, empty_cells = cells_passed_over(target, wanted)] {
      passed_over_ += empty_cells;
      add_outcome_
          .with(to_string(target.current), outcome.id ? to_string(*outcome.id) : "",
                outcome.essence)
          .step();
      note_doubts(stored);
      announce({target.id, outcome.id, unchanged});
    };
  }

  /// Runs on a worker, for a record that is not current. It stores nothing.
  Run::Finish compare(const Target& target, Outcome current) {
    const Record record = archive_.retrieve_metadata(target.id, run_.context());
    if (current.essence.empty()) {
      current.essence = essence_of(archive_.retrieve_metadata(target.current, run_.context()));
    }
    const Record wanted = amended(record, amendment_for(target, record));
    if (essence_of(wanted) != current.essence) {
      throw make_error(
          ErrorCode::superseded, "cannot amend {}: it is no longer current; {} is {}",
          to_string(target.id),
          survey_.keeps_items() ? "its item's current version" : "the newest record of its path",
          to_string(current.id.value_or(target.current)));
    }
    return [=, this, empty_cells = cells_passed_over(target, wanted)] {
      passed_over_ += empty_cells;
      announce({target.id, current.id, true});
    };
  }

  Outcome outcome_of(const ObjectId& current) {
    if (!get_outcome_.with(to_string(current)).step()) return {current};
    const std::string_view id = get_outcome_.text(0);
    return {id.empty() ? std::nullopt : std::optional{ObjectId::parse(id)},
            std::string{get_outcome_.text(1)}};
  }

  void note_doubts(const Stored& stored) {
    if (!stored.indexed) {
      ++summary_.unindexed;
      run_.notice(
          fmt::format("{} is stored but not indexed, so queries still take the version "
                      "before it for current; reindex it",
                      to_string(stored.id)));
    }
    if (stored.possible_duplicates.empty() && stored.unsettled_attempts == 0) return;
    ++summary_.duplicates;
    std::string others;
    for (const ObjectId& id : stored.possible_duplicates) others += ' ' + to_string(id);
    run_.notice(fmt::format("a reply was lost, so {} has a possible duplicate:{}",
                            to_string(stored.id),
                            others.empty() ? " one not indexed yet" : others));
  }

  void announce(const Annotated& record) {
    ++(record.unchanged ? summary_.unchanged : summary_.done);
    summary_.corrected = summary_.done;
    if (options_.on_record) options_.on_record(record);
  }

  const Client& archive_;
  const AnnotateOptions& options_;
  Summary summary_;
  Survey survey_;
  Amendment common_;
  Sheet sheet_;
  Lookalikes lookalikes_;
  std::uint64_t passed_over_ = 0;
  Database outcomes_ =
      scratch_database("CREATE TABLE outcomes (former TEXT UNIQUE, id TEXT, essence TEXT)");
  Statement add_outcome_ = outcomes_.prepare("INSERT INTO outcomes VALUES (?, ?, ?)");
  Statement get_outcome_ = outcomes_.prepare("SELECT id, essence FROM outcomes WHERE former = ?");
  Run run_;
};

}  // namespace

Summary annotate(const Client& archive, const AnnotateOptions& options) {
  return Annotation{archive, options}.run();
}

}  // namespace st5800::bulk
