#include "sdk/bulk/mirror/pass.hpp"

#include "sdk/bulk/copy/copier.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/mirror/backlog.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/files/draft_file.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::uint64_t most_in_memory = 256 << 10;
constexpr std::string_view source_ids = "SELECT key FROM stores";

class Mirror : public Originals {
 public:
  Mirror(const Client& source, const Client& target, const MirrorOptions& options, Pass pass,
         MirrorJournal& shared)
      : source_{source},
        target_{target},
        options_{options},
        pass_{pass},
        shared_{shared},
        from_{source.schema(options.run.context)},
        to_{target.schema(options.run.context)},
        map_{options.fields, fields_to_copy(), "the source's", to_},
        originals_{map_.source_path, ""},
        copies_{map_.target_path, ""},
        everything_{originals_.with_columns({}, from_)},
        inventory_{source, everything_, options.until, options.run.context},
        run_{options.run, {source, target}, summary_} {}

  Summary run() {
    if (!shared_.journal) open_journal();
    const Journal& journal = shared_.journal.value();
    stores_.emplace(journal, target_, to_, copies_, map_.fields, run_, shared_.section);
    // If another hive has taken over the target's address, it has none of the earlier copies.
    if (std::exchange(shared_.section, stores_->section()) != stores_->section())
      pass_ = Pass::whole;
    bookmark_.emplace(journal, *stores_, line({options_.fields, map_.keeps_links}));
    const bool is_by_changes = list_changes();
    if (!is_by_changes) list_all();
    journal.set("source", known_);

    copier_.emplace(*this, target_, copies_, *stores_, map_,
                    CopyOptions{options_.dry_run, options_.remove_withdrawn}, run_);
    copier_->copy(options_.dry_run ? "checking" : "copying");
    if (is_by_changes && !run_.stopped()) announce_the_rest();
    stores_->finish();
    if (!run_.stopped()) bookmark_->move(position_, known_, originals_, !is_by_changes);
    if (!stores_->hive().missing().empty()) summary_.remedies.insert(Remedy::gone_cells);
    return summary_;
  }

 private:
  /// A mock cell gains dc.date_text by itself. While no record has it, a target can do without.
  std::vector<Field> fields_to_copy() const {
    std::vector<Field> fields{from_.fields().begin(), from_.fields().end()};
    std::erase_if(fields, [&](const Field& each) {
      if (each.name != "dc.date_text" || !each.queryable || to_.find(each.name) != nullptr ||
          mapped(options_.fields, each.name) != each.name) {
        return false;
      }
      Results users = source_.query(field(each.name).is_not_null(),
                                    {.limit = 1, .context = options_.run.context});
      return users.begin() == users.end();
    });
    return fields;
  }

  /// A default journal is named after the source's address, which changes if its first cell goes.
  std::filesystem::path find_journal() const {
    auto path = journal_path(options_.journal, "mirror", inventory_.hive().first_address());
    if (!options_.journal.empty()) return path;
    std::vector<std::filesystem::path> others = state_files("mirror");
    std::erase(others, path);
    std::error_code ignored;
    if (others.empty() || (exists(path, ignored) && is_of_source(path))) return path;
    const auto found =
        std::ranges::find_if(others, [&](auto& other) { return is_of_source(other); });
    return found != others.end() ? *found : path;
  }

  bool is_of_source(const std::filesystem::path& path) const {
    KnownHive source;
    try {
      const Journal journal{path, "mirror", true};
      StoreLog::make_tables(journal);
      source = journal.hive("source", source_ids, "");
    } catch (const Error& error) {
      run_.notice(fmt::format("cannot tell whether a journal is this source's: {}", error.what()));
      return false;
    }
    return inventory_.hive().evidence_for(source) == HiveMemory::Evidence::proof;
  }

  void open_journal() {
    shared_.path = find_journal();
    const Journal& journal = shared_.journal.emplace(shared_.path, "mirror", options_.dry_run);
    try {
      if (options_.journal.empty() && !options_.dry_run) {
        run_.notice("the journal is " + shared_.path.string());
      }
      HiveMemory& hive = inventory_.hive();
      StoreLog::make_tables(journal);
      // Of a journal that keeps no list of cells, only a default name tells where its source was.
      hive.expect_if_it_may_be(
          journal.hive("source", source_ids, options_.journal.empty() ? hive.first_address() : ""));
      refuse_if_one_hive();
      journal.accept();
    } catch (const Error&) {
      shared_.journal.reset();
      throw;
    }
  }

  void refuse_if_one_hive() const {
    const auto row =
        source_.query({}, {.limit = 1, .accept_partial = true, .context = run_.context()}).next();
    if (!row || target_.missing_cells(run_.context()).contains(row->id().cell())) return;
    if (!find_record(target_, row->id(), run_.context())) return;
    refuse(Remedy::target, "the source and the target are the same hive; give another target");
  }

  void list_all() {
    position_.clear();
    known_ = inventory_.read_changes(everything_, position_, summary_,
                                     [&](const Row& row) { originals_.add(row, everything_); });
    stores_->note_listing(copies_.read(target_, to_, run_.context()));
  }

  /// Lists only what bears on the records that need work. False if that will not do.
  bool list_changes() {
    position_ = bookmark_->position();
    if (position_.empty() || (pass_ == Pass::whole && (options_.full || options_.until)))
      return false;
    if (inventory_.hive().evidence_for(bookmark_->source()) != HiveMemory::Evidence::proof) {
      return false;
    }
    inventory_.hive().expect(bookmark_->source());
    Backlog& backlog = backlog_.emplace(*bookmark_, pass_);
    known_ = inventory_.read_changes({}, position_, summary_,
                                     [&](const Row& row) { backlog.add_change(row.id()); });
    if (pass_ == Pass::whole) backlog.add_lost_copies(target_, run_.context());

    HiveList source{source_, from_, originals_};
    HiveList target{target_, to_, copies_};
    if (!backlog.list(source, target, run_.context()) || needs_every_copy()) return false;
    stores_->note_listing(target.shortfall);
    if (summary_.shortfall.empty()) summary_.shortfall = source.shortfall;
    return true;
  }

  /// Without links, a record with no path must be created after the copies of all others.
  bool needs_every_copy() const {
    if (map_.keeps_links || map_.without_items || !map_.may_have_other_paths) return false;
    bool has_pathless = false;
    originals_.each([&](const Held& held) { has_pathless |= held.path.empty(); });
    return has_pathless;
  }

  void announce_the_rest() {
    if (pass_ != Pass::whole) return;
    bookmark_->each_copied([&](const ObjectId& original, const std::optional<ObjectId>& copy) {
      // The list of a copy would have had its original, were that still in the source.
      if (!copy || originals_.get(original) || copies_.get(*copy)) return;
      if (backlog_->has(original) || summary_.missing_cells.contains(original.cell())) return;
      ++summary_.unchanged;
      if (options_.on_copy) options_.on_copy(original, *copy);
    });
  }

  const Holdings& holdings() const override { return originals_; }

  Original open(const Held& record) override {
    const ObjectId id = record.id();
    return {.name = to_string(id),
            .cell = id.cell(),
            .read = [this, id] { return read(id); },
            .transfer = std::bind_front(&Mirror::transfer, this)};
  }

  AnyRecord read(const ObjectId& id) const {
    AnyRecord record = read_record(source_, id, run_.context());
    if (record.unreadable && !options_.dry_run) {
      make_parents(raw_record_of(id));
      detail::replace_file(raw_record_of(id), record.unreadable->document);
    }
    return record;
  }

  /// A cell takes no record that is not well formed, so it is kept beside the journal.
  std::filesystem::path raw_record_of(const ObjectId& id) const {
    return (std::filesystem::absolute(shared_.path) += ".records") / (to_string(id) + ".xml");
  }

  /// The data is fetched whole first, so that only what matches its digest is sent on.
  Stored transfer(const Record& record, const Progress& progress, const Send& send) const {
    if (options_.dry_run) return Stored{record.system};
    const std::uint64_t size = record.system.size;
    const RetrieveOptions reading{
        .progress = [&](std::uint64_t done, auto) { progress(done / 2, size); },
        .context = run_.context()};
    const Progress sending = [&](std::uint64_t done, auto) { progress((size + done) / 2, size); };
    if (size <= most_in_memory) {
      std::string data;
      source_.retrieve(record.system, Sink::memory(data), reading);
      return send(Source::memory(data), sending);
    }
    const detail::File spool = detail::spool_file();
    const auto write = [&](std::string_view data) { spool.write(data); };
    source_.retrieve(record.system, Sink::callback(write, [&] { spool.clear(); }), reading);
    const auto read_at = [&](std::uint64_t offset, std::span<char> buffer) {
      return spool.read_at(offset, buffer);
    };
    return send(Source::callback(size, read_at), sending);
  }

  void announce(const Held& record, const Outcome& outcome) override {
    if (outcome.unreadable) {
      ++summary_.unreadable;
      run_.notice(fmt::format(
          "{} is copied without its fields, which cannot be read ({}); its raw record is {}",
          to_string(record.id()), outcome.unreadable->fault, raw_record_of(record.id()).string()));
    }
    const std::optional<ObjectId> copy = outcome.withdrawn ? std::nullopt : outcome.copy;
    const bool is_news =
        pass_ == Pass::whole || !outcome.unchanged || (backlog_ && backlog_->has(record.id()));
    bookmark_->note_done(record.id(), copy);
    if (options_.on_copy && copy && is_news) options_.on_copy(record.id(), *copy);
  }

  const Client& source_;
  const Client& target_;
  const MirrorOptions& options_;
  Pass pass_;
  MirrorJournal& shared_;
  Schema from_;
  Schema to_;
  CopyMap map_;
  Holdings originals_;
  Holdings copies_;
  Query everything_;
  Inventory inventory_;
  Summary summary_;
  std::string position_;
  KnownHive known_;  // Of the source.
  std::optional<StoreLog> stores_;
  std::optional<Bookmark> bookmark_;
  std::optional<Backlog> backlog_;
  std::optional<Copier> copier_;
  Run run_;
};

}  // namespace

Summary mirror_pass(const Client& source, const Client& target, const MirrorOptions& options,
                    Pass pass, MirrorJournal& shared) {
  return Mirror{source, target, options, pass, shared}.run();
}

}  // namespace st5800::bulk
