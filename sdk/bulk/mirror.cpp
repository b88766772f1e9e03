#include <st5800/bulk.hpp>

#include "sdk/bulk/errors.hpp"
#include "sdk/bulk/field_map.hpp"
#include "sdk/bulk/ledger.hpp"
#include "sdk/bulk/look_alikes.hpp"
#include "sdk/bulk/objects.hpp"
#include "sdk/bulk/places.hpp"
#include "support/digest.hpp"
#include "support/file.hpp"

#include <algorithm>
#include <cstdlib>

namespace st5800::bulk {
namespace {

constexpr std::uint64_t most_in_memory = 256 << 10;

/// It follows from the original's id, so a copy can be found even if the journal is lost.
StoreId store_id_for(const ObjectId& original) {
  const auto digest = support::Sha256Hasher::of("mirror " + to_string(original));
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
        run_{options.run, {source, target}, summary_} {}

  Summary run() {
    const Schema from = source_.schema(run_.context());
    const Schema to = target_.schema(run_.context());
    check_schemas({from.fields().begin(), from.fields().end()}, "the source's", to,
                  options_.fields);
    const auto path = journal_path(options_.journal, "mirror", address_of(source_, run_.context()));
    journal_.emplace(path, "mirror");
    if (options_.journal.empty()) run_.notice("the journal is " + path.string());

    list();
    ledger_.emplace(*journal_, target_, options_.fields, summary_, run_);
    if (target_has_objects()) {
      look_first_ = to.find(fields::store_id) != nullptr;
      if (!look_first_) look_alikes_.survey(target_, list_, *ledger_, run_);
    }
    run_.begin("copying", count(list_, "SELECT count(*) FROM objects"),
               count(list_, "SELECT sum(size) FROM objects"));
    Statement objects = list_.prepare("SELECT id, size FROM objects");
    while (!run_.stopped() && objects.step()) {
      submit(ObjectId::parse(objects.text(0)), objects.integer(1));
    }
    ledger_->finish(run_);
    return summary_;
  }

 private:
  /// All of it each time: no time or place in the index divides the old from what was indexed late.
  void list() {
    Statement insert = list_.prepare("INSERT INTO objects VALUES (?, ?)");
    bool first = true;
    Inventory{source_, "", run_.context()}.read(summary_, [&](const ObjectId& id, auto size) {
      if (std::exchange(first, false) && find_record(target_, id, run_.context())) {
        refuse("the source and the target are the same hive; give another with --to");
      }
      insert.with(to_string(id), size).step();
    });
  }

  bool target_has_objects() const {
    Results any =
        target_.query({}, {.limit = 1, .accept_partial = true, .context = run_.context()});
    return any.next() != nullptr || !any.complete();
  }

  void submit(const ObjectId& id, std::uint64_t size) {
    const auto item = [this, id, size](const Entry& entry) {
      return Run::Item{.name = to_string(id),
                       .bytes = size,
                       .cell = id.cell(),
                       .work = [this, id, entry](const Progress& progress) {
                         return bring_over(id, entry, progress);
                       }};
    };
    ledger_->submit(run_, {.key = to_string(id), .store_id = store_id_for(id), .item = item});
  }

  Run::Finish bring_over(const ObjectId& id, Entry entry, const Progress& progress) {
    if (ledger_->confirm(entry, run_.context())) {
      return [this, id, entry] {
        ledger_->keep(run_, to_string(id), entry);
        if (options_.on_copy) options_.on_copy(id, *entry.id);
      };
    }
    Record record = source_.retrieve_metadata(id, run_.context());
    record.fields = mapped(options_.fields, record.fields);
    return [this, id, entry, record, stored = copy(record, entry, progress)]() mutable {
      const std::optional<ObjectId> other = look_alikes_.take(record);
      if (other && stored.possible_duplicates.empty()) stored.possible_duplicates = {*other};
      ledger_->record(run_, to_string(id), entry, stored);
      if (options_.on_copy) options_.on_copy(id, stored.id);
    };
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
      fetch(
          source_, record.system, [&] { return Sink::memory(data); }, reading);
      return store(Source::memory(data));
    }
    const support::File spool = support::spool_file();
    const auto start = [&] {
      spool.clear();
      return Sink::callback([&](std::string_view data) { spool.write(data); });
    };
    fetch(source_, record.system, start, reading);
    return store(Source::callback(size, [&](std::uint64_t offset, std::span<char> buffer) {
      return spool.read_at(offset, buffer);
    }));
  }

  const Client& source_;
  const Client& target_;
  const MirrorOptions& options_;
  Summary summary_;
  Database list_ = scratch_database("CREATE TABLE objects (id TEXT, size INTEGER)");
  std::optional<Journal> journal_;
  std::optional<Ledger> ledger_;
  bool look_first_ = false;  // The target may have copies that this journal does not know of.
  LookAlikes look_alikes_;
  Run run_;
};

}  // namespace

Summary mirror(const Client& source, const Client& target, const MirrorOptions& options) {
  return Mirror{source, target, options}.run();
}

}  // namespace st5800::bulk
