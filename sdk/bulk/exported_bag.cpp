#include <st5800/exported_bag.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <mutex>

namespace st5800::bulk {

class ExportedBag::Impl {
 public:
  Impl(const std::filesystem::path& path, const RunOptions& options)
      : folder{path}, reader{folder, options.context} {
    if (!reader.provenance()) {
      refuse("{} was not written by st5800 export, so it has no records", path.string());
    }
    Summary summary;
    Run run{options, {}, summary};
    Tree payload;
    reader.files().list_payload(payload, run);
    reader.annotate(payload);
    reader.admit(run);
    if (const auto error = reader.incompleteness()) run.fail(*error);

    payload.each("", [&](const Tree::Listed& file) {
      if (!file.record.empty()) return add(file);
      run.fail(make_error(ErrorCode::integrity, "the bag's data/{} has no record", file.path));
    });
    reader.each_withdrawal([&](const BagRecord& entry) { add_withdrawal(entry); });
    database_.execute(
        "DELETE FROM records WHERE path <> '' AND (id IN withdrawn OR item IN withdrawn)");
    whole = summary.whole();
  }

  /// The first record whose OID is not before `id`. A withdrawal has no path.
  std::optional<Tree::Listed> from(const std::string& id) {
    const std::scoped_lock lock{mutex_};
    if (!from_.with(id).step()) return std::nullopt;
    return Tree::Listed{.path = std::string{from_.text(0)},
                        .exists = from_.integer(1) != 0,
                        .sums = std::string{from_.text(2)},
                        .record = std::string{from_.text(3)}};
  }

  std::optional<std::pair<Tree::Listed, AnyRecord>> find(const ObjectId& id) {
    const auto file = from(to_string(id));
    if (!file) return std::nullopt;
    AnyRecord record = parse_record(file->record).record;
    if (record.system.id != id) return std::nullopt;
    return std::pair{*file, std::move(record)};
  }

  const Folder folder;
  BagReader reader;
  bool whole = false;

 private:
  void add(const Tree::Listed& file) {
    const AnyRecord record = parse_record(file.record).record;
    const std::string id = to_string(record.system.id);
    insert_
        .with(id, to_string(place_of(record).item), file.path, file.exists, file.sums, file.record)
        .step();
    if (sqlite3_changes(database_.handle()) == 0) refuse("the bag has two records of {}", id);
  }

  void add_withdrawal(const BagRecord& entry) {
    add({.record = to_json(entry)});
    Statement insert = database_.prepare("INSERT OR IGNORE INTO withdrawn VALUES (?)");
    const Withdrawal withdrawal = withdrawal_of(entry.record).value_or(Withdrawal{});
    insert.with(to_string(withdrawal.item)).step();
    for (const ObjectId& id : withdrawal.ids) insert.with(to_string(id)).step();
  }

  std::mutex mutex_;
  Database database_ = scratch_database(
      "CREATE TABLE records (id TEXT PRIMARY KEY, item TEXT, path TEXT, present INT, sums TEXT, "
      "record TEXT);"
      "CREATE TABLE withdrawn (id TEXT PRIMARY KEY)");
  Statement insert_ = database_.prepare("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?)");
  Statement from_ = database_.prepare(
      "SELECT path, present, sums, record FROM records WHERE id >= ? ORDER BY id LIMIT 1");
};

ExportedBag::ExportedBag(const std::filesystem::path& path, const RunOptions& options)
    : impl_{std::make_unique<Impl>(path, options)} {}

ExportedBag::~ExportedBag() = default;

Schema ExportedBag::schema() const { return Schema{impl_->reader.schema()}; }

Coverage ExportedBag::coverage() const {
  Coverage coverage = impl_->reader.provenance().value().coverage;
  const KnownHive hive = impl_->reader.hive();
  for (const auto& [id, cell] : hive.cells) coverage.cells.insert(id);
  coverage.shortfall = impl_->whole ? "" : "the bag is not whole";
  return coverage;
}

void ExportedBag::each(const std::function<void(const SystemRecord&)>& visit) const {
  for (std::string next; const auto file = impl_->from(next);) {
    const SystemRecord record = parse_record(file->record).record.system;
    next = to_string(record.id) + '+';
    visit(record);
  }
}

std::optional<RawRecord> ExportedBag::find(const ObjectId& id) const {
  const auto found = impl_->find(id);
  if (!found) return std::nullopt;
  const AnyRecord& record = found->second;
  if (const auto& raw = record.unreadable) {
    return RawRecord{.system = record.system, .document = raw->document, .fault = raw->fault};
  }
  return RawRecord{.system = record.system, .fields = record.fields};
}

void ExportedBag::retrieve(const ObjectId& id,
                           const std::function<void(std::string_view)>& write) const {
  const auto found = impl_->find(id);
  if (!found) throw make_error(ErrorCode::not_found, "the bag has no record {}", to_string(id));
  const auto& [listed, record] = *found;
  if (listed.path.empty()) return;
  try {
    if (const auto fault = BagReader::fault_of(listed)) throw Error{*fault};
    const BagFiles& files = impl_->reader.files();
    BagReader::check_object(listed, files.open_payload(listed), record.system, files.context(),
                            write);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::integrity) throw;
    throw make_error(error.code(), "data/{}: {}", listed.path, error.what());
  }
}

}  // namespace st5800::bulk
