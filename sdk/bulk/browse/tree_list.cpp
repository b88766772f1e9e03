#include "sdk/bulk/browse/tree_list.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::bulk {
namespace {

// An entry's path is `above` and then `name`. A folder has no id, and '' for its item. Two records
// of one item are twins, which make one entry. `exact` has the paths that end in a blank.
constexpr const char* tree_tables = R"(
  CREATE TABLE entries (
    name TEXT, item TEXT, above TEXT, id TEXT, size INTEGER, sha1 TEXT, created INTEGER,
    mtime INTEGER, origin TEXT, origin_time INTEGER, data_time INTEGER, has_path INTEGER,
    local_name TEXT, PRIMARY KEY (name, item)) WITHOUT ROWID;
  CREATE TABLE exact (id TEXT PRIMARY KEY, path TEXT) WITHOUT ROWID;
  CREATE TABLE records (
    path TEXT, created INTEGER, id TEXT, PRIMARY KEY (path, created, id)) WITHOUT ROWID)";

constexpr std::string_view select_entries = R"(
  SELECT name, above, id, size, sha1, created, mtime, item, local_name,
    EXISTS (SELECT 1 FROM entries other WHERE name = own.name AND item <> own.item)
  FROM entries own)";

TreeEntry entry_in(const Statement& row) {
  TreeEntry entry{.path = std::string{row.text(1)}.append(row.text(0)),
                  .name = std::string{row.text(0)}};
  if (row.is_null(2)) return entry;
  entry.record = {ObjectId::parse(row.text(2)), static_cast<std::uint64_t>(row.integer(3)),
                  parse_sha1(row.text(4)), time_in(row, 5)};
  entry.mtime = time_in(row, 6);
  entry.local_name = row.text(8);
  entry.shared = row.integer(9) != 0;
  return entry;
}

/// What matches both. A query that keeps the cell's join is left as it is.
Query narrowed(const Query& query, const Condition& condition) {
  const WhereClause clause = query.where();
  if (clause.verbatim || clause.cell_join) return query;
  return Query{Condition::parse(clause.text, clause.parameters) && condition}.require(
      query.required());
}

}  // namespace

std::string own_name(const Record& record, const FileFields& file_fields) {
  for (const std::string& path :
       {file_fields.name(record.fields), file_fields.path(record.fields)}) {
    if (const Names names = names_in(path); !names.empty()) return names.back();
  }
  return to_string(record.system.id);
}

Timestamp mtime_of(const Record& record, const FileFields& file_fields) {
  const std::optional<Timestamp> given = file_fields.mtime(record.fields);
  return given && is_possible(*given) ? *given : place_of(record).data_time;
}

TreeList::TreeList(const Client& client, const FileTree& tree, const Context& context)
    : client_{client},
      query_{tree.query},
      context_{context},
      schema_{client.schema(context)},
      layout_{tree, schema_},
      inventory_{client, Query{}, std::nullopt, context},
      database_{scratch_database(tree_tables)},
      add_{database_.prepare(
          "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")},
      find_newer_{
          database_.prepare("SELECT 1 FROM records WHERE path = ? AND (created, id) > (?, ?)")},
      find_exact_{database_.prepare("SELECT path FROM exact WHERE id = ?")} {}

void TreeList::read_rows(const Query& query, bool current,
                         const std::function<void(const Row&)>& visit) {
  Coverage& coverage = listed_.coverage;
  const std::optional<Timestamp> before = coverage.integrity_time;
  inventory_.read(query, current, coverage, visit);
  // A later query may find the index further on, which does not mend what an earlier one missed.
  if (before)
    coverage.integrity_time = std::min(*before, coverage.integrity_time.value_or(*before));
  if (coverage.shortfall.empty()) return;
  ErrorDetail detail;
  if (!coverage.missing_cells.empty()) detail.remedies = {Remedy::gone_cells};
  throw Error{ErrorCode::incomplete, "cannot tell which files there are: " + coverage.shortfall,
              detail};
}

/// A row loses the blanks at the end of its text, and `a ` is another file than `a`. So the paths
/// that end in one are taken from their records. Says whether it found any that it did not know.
bool TreeList::note_blanks(const Condition& scope) {
  const std::string& path = layout_.path_field();
  if (schema_.at(path).length < 2) return false;
  Statement add = database_.prepare("INSERT OR IGNORE INTO exact VALUES (?, ?)");
  bool found = false;
  read_rows(Query{scope && field(path).like("% ")}.require({path}), false, [&](const Row& row) {
    if (find_exact_.with(to_string(row.id())).step()) return;
    found = true;
    const std::optional<AnyRecord> record = find_record(client_, row.id(), context_);
    const Value* const exact = record ? record->find(path) : nullptr;
    add.with(to_string(row.id()),
             exact != nullptr ? to_string(*exact) : to_string(row.at(path)) + ' ')
        .step();
  });
  return found;
}

/// What `row` has of its record. It must have the creation time.
Record TreeList::record_of(const Row& row, const Query& query) {
  Record record{{.id = row.id()}};
  for (std::size_t i = 0; i < row.values().size(); ++i) {
    if (const auto& value = row.values()[i]) record.fields.emplace(query.columns()[i], *value);
  }
  const auto number = [&](std::string_view name) { return record.get<std::int64_t>(name); };
  record.system.created = Timestamp{std::chrono::milliseconds{number(fields::object_ctime)}};
  if (const Value* hash = record.find(fields::object_hash)) {
    record.system.sha1 = parse_sha1(to_string(*hash));
    record.system.size = number(fields::object_size);
  }
  if (find_exact_.with(to_string(row.id())).step()) {
    record.fields.insert_or_assign(layout_.path_field(), find_exact_.text(0));
  }
  return record;
}

/// Where no links tell what is current, the newest record of each path is. It need not match the
/// query, or be in the same place in a view.
void TreeList::note_newest(const Condition& scope) {
  const std::string& path = layout_.path_field();
  const Query query = Query{scope}.require({path, std::string{fields::object_ctime}});
  Statement add = database_.prepare("INSERT OR IGNORE INTO records VALUES (?, ?, ?)");
  read_rows(query, false, [&](const Row& row) {
    const auto created = row.get<std::int64_t>(fields::object_ctime);
    add.with(to_string(record_of(row, query).at(path)), created, to_string(row.id())).step();
  });
}

bool TreeList::is_displaced(const Record& record) {
  const Value* const path = record.find(layout_.path_field());
  if (path == nullptr || *path == "") return false;
  return find_newer_
      .with(to_string(*path), to_column(record.system.created), to_string(record.system.id))
      .step();
}

void TreeList::add(const Record& record, const View::Location& location, const Wanted& wanted,
                   Depth depth) {
  std::string above;
  std::string name;
  for (std::size_t i = 0; i < location.folders.size(); ++i) {
    const bool is_below = i >= wanted.folders.size();
    (is_below ? name : above) += location.folders[i] + '/';
    if (is_below && !last_folder_.starts_with(name)) {
      add_.with(name, "", above, nullptr).step();
      last_folder_ = name;
    }
    if (is_below && depth == Depth::one) return;
  }
  const bool is_pathless = !location.file;
  if (is_pathless && (!layout_.has_view() || depth != Depth::one)) ++listed_.without_path;
  if (is_pathless && (layout_.has_view() || depth != Depth::all_and_pathless)) return;

  std::optional<AnyRecord> whole;
  if (layout_.hides("file.mtime") || (is_pathless && layout_.hides("file.name"))) {
    whole = find_record(client_, record.system.id, context_);
  }
  const Record& described = whole ? *whole : record;
  const std::string id = to_string(record.system.id);
  const std::string local_name = is_pathless ? own_name(described, layout_.file_fields())
                                             : layout_.local_name(name + *location.file);
  name += location.file.value_or(local_name);
  const auto [origin, item, version, data_time] = place_of(record);
  add_.with(name, to_string(item), above, id, record.system.size, to_string(record.system.sha1),
            to_column(record.system.created), to_column(mtime_of(described, layout_.file_fields())),
            to_string(origin.id), to_column(origin.time), to_column(data_time), !is_pathless,
            local_name)
      .step();
}

bool TreeList::read(const Wanted& wanted, Depth depth) {
  const std::optional<Condition> candidates = layout_.candidates(wanted);
  if (!candidates || (wanted.file && !layout_.has_files_at(wanted.folders.size()))) return false;
  const bool has_links = keeps_items(schema_);
  if (layout_.path_field().empty() || (has_links && layout_.has_view())) {
    return read_entries(wanted, *candidates, depth);
  }

  // The look for blanks comes last, so that it also sees what was stored meanwhile.
  const Condition scope = layout_.has_view() ? field(fields::object_id).is_not_null() : *candidates;
  constexpr int most_rounds = 5;
  for (int round = 0; round < most_rounds; ++round) {
    if (!has_links) note_newest(scope);
    const bool is_there = read_entries(wanted, *candidates, depth);
    if (!note_blanks(scope)) return is_there;
    find_newer_.reset();
    database_.execute("DELETE FROM entries; DELETE FROM records");
    last_folder_.clear();
    listed_.without_path = 0;
  }
  throw Error{ErrorCode::incomplete,
              "cannot tell which files there are while paths that end in a blank are being stored"};
}

bool TreeList::read_entries(const Wanted& wanted, const Condition& candidates, Depth depth) {
  const bool files = depth != Depth::one || layout_.has_files_at(wanted.folders.size());
  const bool has_links = keeps_items(schema_);
  const Query matches = !query_           ? candidates
                        : wanted.is_top() ? *query_
                                          : narrowed(*query_, candidates);
  Query query =
      layout_.with_columns(matches, wanted, files).select({std::string{fields::object_ctime}});
  if (files)
    query = with_places(with_sizes(query), schema_).select({std::string{fields::object_hash}});
  bool is_there = false;
  read_rows(query, has_links, [&](const Row& row) {
    const Record record = record_of(row, query);
    const View::Location location = layout_.locate(record);
    if (!wanted.covers(location) || (!has_links && is_displaced(record))) return;
    is_there = true;
    add(record, location, wanted, depth);
  });
  return is_there || wanted.is_top();
}

/// A loose reading can cost a row for every record, so the exact ones come first.
bool TreeList::read_first(std::string_view path, std::initializer_list<bool> as_folder,
                          Depth depth) {
  if (depth != Depth::all_and_pathless || !names_in(path).empty() || layout_.hides("file.path")) {
    layout_.require_names();
  }
  for (const bool loosely : {false, true}) {
    for (const bool is_folder : as_folder) {
      const std::optional<Wanted> wanted = layout_.reading(path, is_folder, loosely);
      if (wanted && read(*wanted, is_folder ? depth : Depth::one)) return true;
    }
  }
  return false;
}

void TreeList::read(std::string_view path, Depth depth) {
  if (!read_first(path, {true, false}, depth)) throw_not_found(path);
}

bool TreeList::read_folder(std::string_view path) { return read_first(path, {true}, Depth::one); }
bool TreeList::read_file(std::string_view path) { return read_first(path, {false}, Depth::one); }

void TreeList::throw_not_found(std::string_view path) const {
  const std::string caveat = listed_.coverage.caveat();
  throw make_error(ErrorCode::not_found, "no current version{} has the path {}{}",
                   query_ ? " that matches" : "", detail::quote(path),
                   caveat.empty() ? "" : "; the cell's list is complete " + caveat);
}

void TreeList::each(const std::function<void(const TreeEntry&)>& visit) const {
  for (Statement rows = database_.prepare(fmt::format("{} ORDER BY name, item", select_entries));
       rows.step();) {
    throw_if_ended(context_);
    visit(entry_in(rows));
  }
}

// The order is that of Held::ranks_below(), so a file has the name that it would have in a bag.
void TreeList::each_file(
    const std::function<void(const TreeEntry&, const ObjectId& item)>& visit) const {
  for (Statement rows = database_.prepare(
           fmt::format("{} WHERE id IS NOT NULL "
                       "ORDER BY has_path DESC, data_time DESC, origin_time DESC, origin DESC",
                       select_entries));
       rows.step();) {
    throw_if_ended(context_);
    visit(entry_in(rows), ObjectId::parse(rows.text(7)));
  }
}

}  // namespace st5800::bulk
