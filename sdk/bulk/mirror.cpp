#include <st5800/bulk.hpp>

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/duplicates.hpp"
#include "sdk/bulk/journal/store_log.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/support/file.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::uint64_t most_in_memory = 256 << 10;
/// As Entry::fields, it marks a copy whose original's fields cannot be read.
constexpr std::string_view no_fields = "unreadable";
constexpr std::string_view source_ids = "SELECT key FROM stores";

/// It follows from the original's id, so a copy can be found even if the journal is lost.
StoreId store_id_for(const ObjectId& original, const std::string& purpose = "mirror ") {
  const auto digest = detail::Sha256Hasher::of(purpose + to_string(original));
  StoreId id{};
  std::copy_n(digest.begin(), id.size(), id.begin());
  return id;
}

class Mirror {
 public:
  Mirror(const Client& source, const Client& target, const MirrorOptions& options)
      : source_{source},
        target_{target},
        options_{options},
        inventory_{source, with_sizes({}), options.until, options.run.context},
        run_{options.run, {source, target}, summary_} {}

  Summary run() {
    const Schema from = source_.schema(run_.context());
    const Schema to = target_.schema(run_.context());
    check_schemas({from.fields().begin(), from.fields().end()}, "the source's", to,
                  options_.fields);
    const auto path = find_journal();
    raw_records_ = std::filesystem::absolute(path) += ".records";
    journal_.emplace(path, "mirror");
    if (options_.journal.empty()) run_.notice("the journal is " + path.string());

    list();
    stores_.emplace(*journal_, target_, options_.fields, run_);
    if (target_may_have_objects()) {
      look_first_ = to.find(fields::store_id) != nullptr;
      if (!look_first_) duplicates_.emplace(target_, list_, *stores_, run_);
    }
    run_.begin("copying", count(list_, "SELECT count(*) FROM objects"),
               count(list_, "SELECT sum(size) FROM objects"));
    Statement objects = list_.prepare("SELECT id, size FROM objects");
    while (!run_.stopped() && objects.step()) {
      submit(ObjectId::parse(objects.text(0)), objects.integer(1));
    }
    stores_->finish();
    if (!stores_->hive().missing().empty()) summary_.remedies.insert(Remedy::gone_cells);
    return summary_;
  }

 private:
  /// A default journal is named after the source's address, which changes if its first cell goes.
  std::filesystem::path find_journal() const {
    auto path = journal_path(options_.journal, "mirror", inventory_.hive().first_address());
    if (!options_.journal.empty()) return path;
    std::vector<std::filesystem::path> others;
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator{path.parent_path(), ignored}) {
      const std::string name = file.path().filename();
      if (name.starts_with("mirror-") && name.ends_with(".db") && file != path)
        others.push_back(file);
    }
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

  /// All of it each time: no time or place in the index divides the old from what was indexed late.
  void list() {
    HiveMemory& hive = inventory_.hive();
    StoreLog::make_tables(*journal_);
    // Of a journal that keeps no list of cells, only a default name tells where its source was.
    const KnownHive earlier =
        journal_->hive("source", source_ids, options_.journal.empty() ? hive.first_address() : "");
    hive.expect_if_it_may_be(earlier);
    Statement insert = list_.prepare("INSERT INTO objects VALUES (?, ?)");
    bool first = true;
    const KnownHive known = inventory_.read(summary_, [&](const Row& row) {
      if (std::exchange(first, false)) refuse_if_in_target(row.id());
      insert.with(to_string(row.id()), size_in(row)).step();
    });
    journal_->accept();
    journal_->set("source", known);
  }

  void refuse_if_in_target(const ObjectId& id) const {
    if (target_.missing_cells(run_.context()).contains(id.cell())) return;
    if (!find_record(target_, id, run_.context())) return;
    refuse(Remedy::target, "the source and the target are the same hive; give another target");
  }

  bool target_may_have_objects() {
    const QueryOptions first{.limit = 1, .accept_partial = true, .context = run_.context()};
    Results every_cell = target_.query(Query{field(std::string{fields::object_size}) < 0}, first);
    every_cell.next();
    target_index_incomplete_ = !every_cell.complete();
    if (!target_index_incomplete_) return target_.query({}, first).next() != nullptr;
    run_.notice(
        "a copy that this journal does not know of may be made again, since in the target " +
        every_cell.shortfall());
    return true;
  }

  void submit(const ObjectId& id, std::uint64_t size) {
    const auto item = [this, id, size](const Entry& entry) {
      return Run::Item{.name = to_string(id),
                       .bytes = size,
                       .cell = id.cell(),
                       .work = [this, id, entry](const Progress& progress) {
                         return mirror_one(id, entry, progress);
                       }};
    };
    stores_->submit({.key = to_string(id), .store_id = store_id_for(id), .item = item});
  }

  Run::Finish mirror_one(const ObjectId& id, Entry entry, const Progress& progress) {
    const bool copied = stores_->confirm(entry).has_value();
    const bool bare = copied && entry.fields == no_fields;
    AnyRecord record;
    if (!copied || bare) record = read_record(source_, id, run_.context());
    if (record.unreadable) {
      make_parents(raw_record_of(id));
      detail::replace_file(raw_record_of(id), record.unreadable->document);
    }
    entry.fields = record.unreadable ? no_fields : "";
    // A copy with no fields is made again if they can be read now.
    if (copied && (!bare || record.fields.empty())) {
      return [this, id, entry, record] {
        stores_->keep(to_string(id), entry);
        announce(id, *entry.id, record);
      };
    }
    // With the same id, verify() would call the better copy the duplicate.
    if (bare) entry.store_id = store_id_for(id, "mirror with fields ");
    record.fields = mapped(options_.fields, record.fields);
    return [this, id, entry, record, bare, stored = copy(record, entry, progress)]() mutable {
      std::optional<ObjectId> other = bare ? entry.id : std::nullopt;
      if (!bare && duplicates_) other = duplicates_->take(record);
      if (other && stored.possible_duplicates.empty()) stored.possible_duplicates = {*other};
      // No run is known to have sent it, and the doubt that every copy shares was told once.
      if (target_index_incomplete_ && stored.earlier_run_unsettled && !entry.resume)
        --stored.unsettled_attempts;
      stores_->record(to_string(id), entry, stored);
      announce(id, stored.id, record);
    };
  }

  /// A cell takes no record that is not well formed, so it is kept beside the journal.
  std::filesystem::path raw_record_of(const ObjectId& id) const {
    return raw_records_ / (to_string(id) + ".xml");
  }

  void announce(const ObjectId& original, const ObjectId& copy, const AnyRecord& record) {
    if (record.unreadable) {
      ++summary_.unreadable;
      run_.notice(fmt::format(
          "{} is copied without its fields, which cannot be read ({}); its raw record is {}",
          to_string(original), record.unreadable->fault, raw_record_of(original).string()));
    }
    if (options_.on_copy) options_.on_copy(original, copy);
  }

  /// The data is fetched whole first, so that only what matches its digest is sent on.
  Stored copy(const Record& record, const Entry& entry, const Progress& progress) const {
    const std::uint64_t size = record.system.size;
    const RetrieveOptions reading{
        .progress = [&](std::uint64_t done, auto) { progress(done / 2, size); },
        .context = run_.context()};
    const auto store = [&](Source data) {
      return target_.store(
          std::move(data), record.fields,
          {.store_id = entry.store_id,
           .resume = entry.resume || look_first_,
           .sha1 = record.system.sha1,
           .allow_read_only = true,
           .progress = [&](std::uint64_t done, auto) { progress((size + done) / 2, size); },
           .context = run_.context()});
    };

    if (size <= most_in_memory) {
      std::string data;
      source_.retrieve(record.system, Sink::memory(data), reading);
      return store(Source::memory(data));
    }
    const detail::File spool = detail::spool_file();
    const auto write = [&](std::string_view data) { spool.write(data); };
    source_.retrieve(record.system, Sink::callback(write, [&] { spool.clear(); }), reading);
    return store(Source::callback(size, [&](std::uint64_t offset, std::span<char> buffer) {
      return spool.read_at(offset, buffer);
    }));
  }

  const Client& source_;
  const Client& target_;
  const MirrorOptions& options_;
  Inventory inventory_;
  Summary summary_;
  std::filesystem::path raw_records_;
  Database list_ = scratch_database("CREATE TABLE objects (id TEXT, size INTEGER)");
  std::optional<Journal> journal_;
  std::optional<StoreLog> stores_;
  bool look_first_ = false;  // The target may have copies that this journal does not know of.
  bool target_index_incomplete_ = false;  // Its queries may miss them.
  std::optional<Duplicates> duplicates_;
  Run run_;
};

}  // namespace

Summary mirror(const Client& source, const Client& target, const MirrorOptions& options) {
  return Mirror{source, target, options}.run();
}

}  // namespace st5800::bulk
