#include "sdk/bulk/intake/restore.hpp"

#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"

namespace st5800::bulk {

Restore::Restore(Delivery& delivery, const CopyMap& map, const IngestOptions& options, Run& run)
    : delivery_{delivery},
      map_{map},
      options_{options},
      run_{run},
      holdings_{map.source_path, ""},
      database_{
          scratch_database("CREATE TABLE files (id TEXT PRIMARY KEY, path TEXT, record TEXT)")},
      find_{database_.prepare("SELECT path, record FROM files WHERE id = ?")} {
  Statement insert = database_.prepare("INSERT OR IGNORE INTO files VALUES (?, ?, ?)");
  const auto add = [&](const Record& record, const std::string& path, const std::string& line) {
    const std::string id = to_string(holdings_.add(record).id());
    insert.with(id, path, line).step();
    if (sqlite3_changes(database_.handle()) == 0) refuse("the bag has two records of {}", id);
  };
  delivery.each_file([&](const Tree::Listed& file) {
    if (!takes(file)) return;
    const AnyRecord record = parse_record(file.record).record;
    add(record, file.path, "");
    if (!record.unreadable) return;
    ++run.summary().unreadable;
    run.notice(fmt::format(
        "{} is stored without its fields, which cannot be read; the bag's {} has its raw record",
        file.path, tag_files::records));
  });
  delivery.bag()->each_withdrawal(
      [&](const BagRecord& entry) { add(entry.record, "", to_json(entry)); });
  note_deleted_versions();
}

/// A bag keeps a version that its cell has deleted, and gives the name to the one before.
void Restore::note_deleted_versions() {
  holdings_.each([&](const Held& record) {
    if (record.is_withdrawal || record.path.empty()) return;
    const HeldItem item = holdings_.item(record.place.item);
    if (item.is_withdrawn() || path_for_cell(file_of(record).path) != record.path) return;
    const Held later = item.versions.back().id() != record.id()
                           ? item.versions.back()
                           : holdings_.at_path(record.path).back();
    if (!record.ranks_below(later) || holdings_.item(later.place.item).is_withdrawn()) return;
    if (later.place.item != record.place.item &&
        later.path != holdings_.item(later.place.item).versions.back().path)
      return;
    run_.notice(
        fmt::format("the bag's data/{} is later than data/{}, and was deleted from the cell that "
                    "it came from; it is restored too, and will be current",
                    file_of(later).path, file_of(record).path));
  });
}

void Restore::run(const Client& archive, Holdings& copies, StoreLog& stores, const Filer& filer) {
  if (!options_.sheet.empty()) check_rows();
  copier_.emplace(*this, archive, copies, stores, map_,
                  CopyOptions{options_.dry_run, options_.remove_withdrawn}, run_);
  copier_->copy(options_.dry_run ? "checking" : "storing");
  if (!run_.stopped() && !(options_.sheet.empty() && options_.metadata.empty())) {
    correct_copies(filer);
  }
}

void Restore::check_rows() {
  holdings_.each([&](const Held& record) {
    if (record.is_withdrawal) return;
    const Tree::Listed file = file_of(record);
    if (file.row == 0 || is_current(record) || holdings_.item(record.place.item).is_withdrawn())
      return;
    refuse("{} has a row for {}, which is not a current version; remove that row",
           options_.sheet.string(), file.path);
  });
}

Tree::Listed Restore::file_of(const Held& record) {
  find_.with(to_string(record.id())).step();
  if (find_.text(0).empty()) return {.record = std::string{find_.text(1)}};
  return delivery_.tree().get(find_.text(0)).value();
}

Originals::Original Restore::open(const Held& record) {
  const Tree::Listed listed = file_of(record);
  const auto transfer = [this, listed](const Record& described, const Progress& progress,
                                       const Send& send) {
    const File file = delivery_.open(listed);
    const Sums sums = BagReader::check_object(listed, file, described.system, run_.context());
    check_digest(delivery_.given(listed).values(), options_.fields, sums.at("sha256"));
    const auto read_at = [&](std::uint64_t offset, std::span<char> buffer) {
      return file.read_at(offset, buffer);
    };
    return send(Source::callback(described.system.size, read_at), progress);
  };
  return {.name = listed.path,
          .read = [listed] { return parse_record(listed.record).record; },
          .transfer = transfer};
}

std::optional<std::string> Restore::former_key(const Held& record) { return file_of(record).path; }

void Restore::announce(const Held& record, const Outcome& outcome) {
  if (!options_.on_file) return;
  options_.on_file(
      {.path = record.is_withdrawal ? record.path : path_for_cell(file_of(record).path),
       .id = outcome.copy,
       .unchanged = outcome.unchanged,
       .withdrawn = outcome.withdrawn || record.is_withdrawal,
       .old_id = record.id()});
}

/// The copies are the bag's own records, so the fields that are given besides correct them.
void Restore::correct_copies(const Filer& filer) {
  const auto each_with_fields = [&](const auto& visit) {
    holdings_.each([&](const Held& record) {
      const Tree::Listed file = file_of(record);
      const auto pair = copier_->copy_of(record);
      if (!pair || record.is_withdrawal || run_.stopped() || !is_current(record)) return;
      if (!delivery_.given(file).fields().empty()) visit(file, pair->copy);
    });
  };
  std::uint64_t files = 0;
  each_with_fields([&](const Tree::Listed& /*file*/, const Held& /*copy*/) { ++files; });
  run_.begin("correcting", files, 0);
  each_with_fields([&](const Tree::Listed& file, const Held& copy) {
    run_.submit({.name = file.path, .work = [this, &filer, file, copy](const Progress&) {
                   return correct(filer, file, copy);
                 }});
  });
  run_.wait();
}

bool Restore::is_current(const Held& record) const {
  const HeldItem item = holdings_.item(record.place.item);
  if (item.current() == nullptr || item.current()->id() != record.id()) return false;
  return map_.keeps_links || record.path.empty() ||
         holdings_.at_path(record.path).back().id() == record.id();
}

/// Runs on a worker.
Run::Finish Restore::correct(const Filer& filer, const Tree::Listed& file, const Held& copy) {
  const Filing filing = filer.file(copy, delivery_.given(file));
  const bool corrects = filing.action == Filing::Action::correct;
  std::optional<ObjectId> id;
  if (corrects && !options_.dry_run) {
    id = filer.correct(filing, {.allow_read_only = true, .context = run_.context()}).id;
  }
  return [this, file, filing, corrects, id] {
    for (const auto& [words, remedy] : filing.notices)
      run_.notice(fmt::format("{} {}", file.path, words), remedy);
    if (!corrects) return;
    ++run_.summary().done;
    ++run_.summary().corrected;
    if (options_.on_file) {
      options_.on_file({.path = path_for_cell(file.path), .id = id, .corrected = true});
    }
  };
}

}  // namespace st5800::bulk
