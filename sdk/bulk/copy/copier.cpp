#include "sdk/bulk/copy/copier.hpp"

#include "sdk/bulk/copy/withdrawals.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace st5800::bulk {
namespace {

/// As Entry::marks, it marks a record that was not made from the original, but has its content.
constexpr std::string_view only_equal = "equal";

/// The chain whose tasks come last, and each after the one before.
constexpr std::int64_t one_by_one = 0;

// A task waits for those of earlier rounds. A chain's `floor` is the creation time that its next
// copy must pass, and it is `broken` once a copy has failed that a rerun may yet make.
// `doubts` has the data of which the target may hold a copy that could not be read.
constexpr const char* copier_tables = R"(
  CREATE TABLE tasks (
    id TEXT, size INTEGER, round INTEGER, chain INTEGER, item TEXT, version INTEGER, bare TEXT,
    data_time INTEGER);
  CREATE TABLE chains (chain INTEGER PRIMARY KEY, floor INTEGER, broken INTEGER);
  CREATE TABLE doubts (sha1 TEXT PRIMARY KEY))";

Pairs::Content content_of(const Sha1& data, Metadata fields, const std::string& mtime_field) {
  Pairs::Content content{.exact = essence_of(data, fields)};
  fields.erase(mtime_field);
  content.without_mtime = essence_of(data, fields);
  return content;
}

}  // namespace

struct Copier::Task {
  Held original{};
  Place place{};
  std::int64_t chain = 0;
  std::optional<ObjectId> bare{};  // A copy that has no fields.
  std::optional<Timestamp> after{};
};

Copier::Copier(Originals& source, const Client& target, Holdings& holdings, StoreLog& stores,
               const CopyMap& map, CopyOptions options, Run& run)
    : source_{source},
      target_{target},
      holdings_{holdings},
      stores_{stores},
      map_{map},
      options_{options},
      run_{run},
      pairs_{source.holdings(), holdings},
      plan_{source.holdings(), holdings, pairs_, map},
      database_{scratch_database(copier_tables)},
      add_task_{database_.prepare("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)")},
      chain_{database_.prepare("SELECT floor, broken FROM chains WHERE chain = ?")},
      update_chain_{database_.prepare(
          "INSERT INTO chains VALUES (?1, ?2, ?3) "
          "ON CONFLICT DO UPDATE SET floor = max(floor, ?2), broken = broken OR ?3")},
      is_in_doubt_{database_.prepare("SELECT 1 FROM doubts WHERE sha1 = ?")},
      in_order_{!map.keeps_links && !map.without_items} {}

void Copier::copy(std::string_view stage) {
  pair_by_journal();
  pairs_.add_by_identity();
  recall_equals();
  if (!run_.stopped()) read_candidates();
  if (run_.stopped()) return;

  stores_.at_once([&] { plan_.each_chain([&](const auto& chain) { plan_chain(chain); }); });
  const std::uint64_t tasks = count(database_, "SELECT count(*) FROM tasks");
  if (count(database_, "SELECT count(*) FROM tasks WHERE chain = 0") > 1) {
    run_.notice(
        "records with no path are copied one at a time, oldest first, since another field may hold "
        "their paths, and only creation times can keep the versions of those in order",
        Remedy::path_field);
  }
  run_.begin(stage, tasks, count(database_, "SELECT sum(size) FROM tasks"));
  submit_planned();
  stores_.drain();
  run_.wait();

  if (!run_.stopped()) announce_repeats();
  if (!run_.stopped()) carry_withdrawals(source_, target_, plan_, map_, options_, run_);
}

void Copier::pair_by_journal() {
  const auto pair = [this](const Held& original, const Entry& entry, const Held& copy) {
    if (entry.marks != only_equal) pairs_.add(original, copy, true, entry.marks == no_fields);
  };
  const auto each_entry = [&](const std::function<void(const Held&, const Entry&)>& visit) {
    source_.holdings().each([&](const Held& original) {
      throw_if_ended(run_.context());
      Entry entry = stores_.find(to_string(original.id()));
      if (const auto key = entry.id ? std::nullopt : source_.former_key(original)) {
        entry = stores_.find(*key);
      }
      if (entry.id && stores_.hive().has(entry.id->cell())) visit(original, entry);
    });
  };
  const auto is_listed = [&](const Entry& entry) {
    return entry.indexed && holdings_.get(entry.id.value());
  };

  std::uint64_t unlisted = 0;
  each_entry([&](const Held& original, const Entry& entry) {
    if (is_listed(entry)) pair(original, entry, holdings_.get(entry.id.value()).value());
    unlisted += is_listed(entry) ? 0 : 1;
  });
  if (unlisted == 0) return;

  run_.begin("reading the target", unlisted, 0);
  each_entry([&](const Held& original, const Entry& known) {
    if (run_.stopped() || pairs_.of(original) || is_listed(known)) return;
    const auto work = [this, original, known, pair](const Progress&) -> Run::Finish {
      Entry entry = known;
      const std::optional<Held> copy = stores_.confirm(entry);
      return [this, original, entry, copy, pair] {
        if (!copy) return;
        pair(original, entry, *copy);
        stores_.remember(to_string(original.id()), entry);
      };
    };
    run_.submit({.work = work,
                 .on_failure = [this, original](const Error& error) { doubt(original, error); }});
  });
  run_.wait();
}

/// Last, since the true original or copy of either may have turned up since.
void Copier::recall_equals() {
  source_.holdings().each([&](const Held& original) {
    throw_if_ended(run_.context());
    const Entry entry = stores_.find(to_string(original.id()));
    if (!entry.id || entry.marks != only_equal) return;
    if (const auto copy = holdings_.get(*entry.id)) pairs_.add(original, *copy, false);
  });
}

void Copier::read_candidates() {
  const std::uint64_t candidates = pairs_.find_candidates();
  if (candidates == 0) return;
  run_.begin("comparing records", candidates, 0);
  const std::string mtime_field = mapped(map_.fields, "file.mtime");
  pairs_.each_candidate([&](const Held& held, bool is_copy) {
    if (run_.stopped()) return;
    const std::function<AnyRecord()> read =
        is_copy ? [this, held] { return read_record(target_, held.id(), run_.context()); }
                : source_.open(held).read;
    const auto work = [this, held, is_copy, read, mtime_field](const Progress&) -> Run::Finish {
      const AnyRecord record = read();
      Pairs::Content content =
          content_of(held.system.sha1, is_copy ? record.fields : mapped(map_.fields, record.fields),
                     mtime_field);
      content.unreadable = record.unreadable.has_value();
      return [this, held, is_copy, content] { pairs_.set_content(held, is_copy, content); };
    };
    const auto on_failure = [this, held](const Error& error) {
      // Neither is a copy of anything. Of an original, the attempt to copy it will tell.
      if (error.code() == ErrorCode::not_found || error.code() == ErrorCode::integrity) return;
      doubt(held, error);
    };
    run_.submit({.work = work, .on_failure = on_failure});
  });
  run_.wait();
}

/// What has the data of `record` is left, since copying it might store it twice.
void Copier::doubt(const Held& record, const Error& error) {
  database_.prepare("REPLACE INTO doubts VALUES (?)").with(to_string(record.system.sha1)).step();
  run_.fail(error);
}

void Copier::plan_chain(const std::vector<CopyStep>& chain) {
  throw_if_ended(run_.context());
  // Records with no known path may all be versions of one.
  const bool in_turn = in_order_ && map_.may_have_other_paths && chain.back().original.path.empty();
  const std::int64_t number = in_turn ? one_by_one : ++chains_;
  const auto raise_floor = [&](const Held& record) {
    if (!in_order_) return;
    update_chain_.with(number, to_column(record.system.created), false).step();
  };
  for (const Held& other : holdings_.at_path(chain.back().original.path)) raise_floor(other);

  std::int64_t round = 0;
  const bool is_settled =
      std::ranges::none_of(chain, [](const CopyStep& step) { return step.refusal.has_value(); });
  std::optional<ObjectId> last_withdrawn;
  const CopyStep* first_of_item = chain.data();
  for (const CopyStep& step : chain) {
    const Held& original = step.original;
    if (step.pair) raise_floor(step.pair->copy);
    if (&step == &chain.back() || (&step + 1)->original.place.item != original.place.item) {
      note_conflict({std::exchange(first_of_item, &step + 1), &step + 1});
      note_if_only_target_withdrew(step);
    }
    if (step.refusal) {
      run_.fail(prefixed(source_.open(original).name, *step.refusal));
    } else if (step.pair && !step.pair->is_bare) {
      keep(original, *step.pair, is_settled);
    } else if (step.withdrawal) {
      pass_over(step, std::exchange(last_withdrawn, original.place.item) != original.place.item);
    } else {
      add_task_
          .with(to_string(original.id()), original.system.size, in_order_ ? round++ : 0, number,
                to_string(step.place.item), step.place.version,
                step.pair ? to_string(step.pair->copy.id()) : "", to_column(step.place.data_time))
          .step();
    }
  }
}

/// In a chain that is not settled, the next run must compare the contents again.
void Copier::keep(const Held& original, const Pairs::Pair& pair, bool is_settled) {
  const std::string key = to_string(original.id());
  const ObjectId& copy = pair.copy.id();
  ++run_.summary().unchanged;
  if ((is_settled || pair.is_known) && stores_.find(key).id != copy) {
    stores_.remember(key, {{.id = copy, .marks = std::string{pair.is_known ? "" : only_equal}}});
  }
  source_.announce(original, {.copy = copy, .unchanged = true});
}

void Copier::announce_repeats() {
  source_.holdings().each([&](const Held& record) {
    const std::optional<Held> other = plan_.stand_in_for(record);
    const auto pair = other ? pairs_.of(*other) : std::nullopt;
    if (!pair) return;
    ++run_.summary().unchanged;
    source_.announce(record, {.copy = pair->copy.id(), .unchanged = true});
  });
}

void Copier::pass_over(const CopyStep& step, bool is_first_of_item) {
  const ObjectId withdrawal = step.withdrawal.value().id();
  if (is_first_of_item) {
    ++run_.summary().withdrawn;
    run_.notice(fmt::format("{} is not copied, since it was withdrawn in the {}; see {}",
                            source_.open(step.original).name,
                            holdings_.get(withdrawal) ? "target" : "source",
                            to_string(withdrawal)));
  }
  source_.announce(step.original, {.copy = withdrawal, .withdrawn = true});
}

void Copier::note_if_only_target_withdrew(const CopyStep& step) {
  if (!step.pair || !step.withdrawal || !holdings_.get(step.withdrawal->id())) return;
  ++run_.summary().withdrawn;
  run_.notice(fmt::format("{} is in the target, but was withdrawn there; see {}",
                          source_.open(step.original).name, to_string(step.withdrawal->id())));
}

/// `item` is the steps of one item.
void Copier::note_conflict(std::span<const CopyStep> item) {
  const CopyStep& last = item.back();
  if (!map_.keeps_links || last.withdrawal) return;
  const auto first = std::ranges::find_if(item, [](const CopyStep& step) { return !step.pair; });
  if (first == item.end()) return;
  const HeldItem there = holdings_.item(last.place.item);
  const Held* const current = there.current();
  if (current == nullptr || current->place.version < first->place.version) return;
  if (pairs_.original_of(*current) || last.pair) return;

  const bool wins = current->place.is_before(last.place);

  run_.notice(
      fmt::format(
          "{} and the target's {} are versions of one item that were made apart; the {} is "
          "current, "
          "and lacks the changes of the other{}",
          source_.open(last.original).name, to_string(current->id()), wins ? "first" : "second",
          current->system.sha1 != last.original.system.sha1 ? ", which has other data" : ""),
      Remedy::amend);
}

void Copier::submit_planned() {
  Statement rows = database_.prepare(fmt::format(
      "SELECT id, round, chain, item, version, bare, data_time FROM tasks "
      "ORDER BY chain = 0, iif(chain = 0, data_time, round), iif(chain = 0, version, 0), {}",
      cells_in_turn));
  for (std::int64_t round = 0; !run_.stopped() && rows.step();) {
    const bool is_next_round = std::exchange(round, rows.integer(1)) != rows.integer(1);
    if (is_next_round || rows.integer(2) == one_by_one) stores_.drain();
    Task task{.original = source_.holdings().get(ObjectId::parse(rows.text(0))).value(),
              .chain = rows.integer(2)};
    task.place = task.original.place;
    task.place.item = ObjectId::parse(rows.text(3));
    task.place.version = rows.integer(4);
    task.place.data_time = time_in(rows, 6);
    if (!rows.text(5).empty()) task.bare = ObjectId::parse(rows.text(5));

    bool must_wait = is_in_doubt_.with(to_string(task.original.system.sha1)).step();
    if (chain_.with(task.chain).step()) {
      task.after = time_in(chain_, 0);
      must_wait |= chain_.integer(1) != 0;
    }
    if (must_wait) {
      break_chain(task);
    } else {
      submit(task);
    }
  }
}

/// A later version that was copied now would keep the older one from ever being copied.
void Copier::break_chain(const Task& task) {
  if (in_order_ && task.chain != one_by_one) update_chain_.with(task.chain, 0, true).step();
}

void Copier::submit(const Task& task) {
  const auto item = [this, task, original = source_.open(task.original)](const Entry& entry) {
    const auto on_failure = [this, task, name = original.name](const Error& error) {
      const bool is_final =
          error.code() == ErrorCode::integrity || error.code() == ErrorCode::not_found;
      if (!is_final) break_chain(task);
      run_.fail(prefixed(name, error));
    };
    return Run::Item{
        .bytes = task.original.system.size,
        .cell = original.cell,
        .work = [this, task, original, entry](
                    const Progress& progress) { return copy_one(task, original, entry, progress); },
        .on_failure = on_failure};
  };
  const ObjectId& id = task.original.id();
  // With the same store id, the better copy of a bare one could be taken for that.
  stores_.submit({.key = to_string(id),
                  .store_id = task.bare ? random_store_id() : store_id_of_copy(id),
                  .item = item});
}

Run::Finish Copier::copy_one(const Task& task, const Originals::Original& original, Entry entry,
                             const Progress& progress) {
  const Held& held = task.original;
  const std::string key = to_string(held.id());
  const AnyRecord record = original.read();
  entry.marks = record.unreadable ? no_fields : "";
  // A copy with no fields is made again only if they can be read now.
  if (task.bare && record.fields.empty()) {
    entry.id = task.bare;
    return [this, held, key, entry, record] {
      stores_.keep(key, entry);
      source_.announce(held, {entry.id, true, false, record.unreadable});
    };
  }

  Metadata fields = mapped(map_.fields, record.fields);
  const auto send = [&](Source data, const Progress& sent) {
    if (options_.dry_run) return Stored{record.system};
    // A cell's clock counts milliseconds, and a store can take less.
    if (task.after) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return stores_.send(entry, [&](StoreOptions how) {
      how.sha1 = record.system.sha1;
      how.progress = sent;
      if (map_.keeps_links) how.place = task.place;
      how.after = task.after;
      return target_.store(std::move(data), fields, how);
    });
  };
  Stored stored = original.transfer(record, progress, send);
  if (task.bare && stored.possible_duplicates.empty()) stored.possible_duplicates = {*task.bare};

  return [this, task, key, entry, stored, fields, name = original.name, raw = record.unreadable] {
    if (!stored.found) {
      ++run_.summary().done;
      run_.summary().bytes += stored.size;
    }
    if (options_.dry_run) return source_.announce(task.original, {});
    stores_.record(key, name, entry, stored);
    const SystemRecord& system = stored;
    Held copy{.system = system, .place = task.place, .path = holdings_.path_in(fields)};
    if (!map_.keeps_links) copy.place = place_of(Record{system});
    holdings_.add(copy);
    pairs_.add(task.original, copy, true);
    if (in_order_) {
      update_chain_.with(task.chain, to_column(stored.created), false).step();
    }
    source_.announce(task.original, {stored.id, stored.found, false, raw});
  };
}

}  // namespace st5800::bulk
