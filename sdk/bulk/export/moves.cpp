#include "sdk/bulk/export/moves.hpp"

#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

// `source` is null if no file was written, and `target` if the object is to have none.
constexpr const char* moves_table =
    "CREATE TABLE IF NOT EXISTS moves (id TEXT PRIMARY KEY, source TEXT, target TEXT)";

constexpr const char* take_new_names = R"(
  UPDATE objects SET file = (SELECT target FROM moves WHERE id = objects.id)
  WHERE id IN (SELECT id FROM moves);
  UPDATE objects SET sums = NULL WHERE id IN (SELECT id FROM moves WHERE target IS NULL);
  DELETE FROM moves)";

bool is_regular(const Folder& folder, const std::string& name) {
  struct stat status {};
  return ::fstatat(folder.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISREG(status.st_mode);
}

void sync_all(const Folder& folder) {
  if (::syncfs(folder.descriptor()) != 0) detail::throw_errno("write", folder.path());
}

}  // namespace

Moves::Moves(const Folder& bag, const Folder& staging, const Journal& journal,
             const RunOptions& options)
    : bag_{bag}, staging_{staging}, journal_{journal}, options_{options} {
  journal_.database().execute(moves_table);
}

void Moves::make(const std::function<std::string(std::string_view id)>& name_of) {
  journal_.durably([&] {
    const Database& database = journal_.database();
    Statement insert =
        database.prepare("INSERT INTO moves VALUES (?, nullif(?, ''), nullif(?, ''))");
    Statement rows = database.prepare("SELECT id, file, sums FROM objects WHERE file IS NOT NULL");
    while (rows.step()) {
      const std::string target = name_of(rows.text(0));
      if (target == rows.text(1)) continue;
      insert.with(rows.text(0), rows.is_null(2) ? "" : rows.text(1), target).step();
    }
  });
  finish();
}

void Moves::finish() {
  if (count(journal_.database(), "SELECT count(*) FROM moves") != 0) take_out();
  if (staging_.has(held)) put_back();
}

void Moves::take_out() {
  const Database& database = journal_.database();
  status_.items =
      count(database, "SELECT count(source) + sum(source || target IS NOT NULL) FROM moves");
  step();
  bag_.remove(tag_files::declaration);
  bag_.make_directory("").sync();
  const Folder folder{staging_.make_directory(held)};
  Statement moves = database.prepare("SELECT * FROM moves WHERE source IS NOT NULL");
  while (moves.step()) {
    const std::string source = "data/" + std::string{moves.text(1)};
    if (is_regular(bag_, source) && !folder.has(moves.text(0))) {
      moves.is_null(2) ? bag_.remove(source) : bag_.move(source, folder, moves.text(0));
    }
    for (std::string directory = source; std::ranges::count(directory, '/') > 1;) {
      directory.erase(directory.rfind('/'));
      if (bag_.has(directory) && !bag_.remove_if_empty(directory)) break;
    }
    ++status_.items_done;
    step();
  }
  sync_all(bag_);
  journal_.durably([&] { database.execute(take_new_names); });
}

void Moves::put_back() {
  const Folder folder{staging_.make_directory(held)};
  const std::vector<std::string> ids = folder.list("");
  status_.items = status_.items_done + ids.size();
  Statement name = journal_.database().prepare("SELECT 'data/' || file FROM objects WHERE id = ?");
  for (const std::string& id : ids) {
    step();
    if (!name.with(id).step() || name.is_null(0)) {
      refuse("{} is a file of the bag whose name is lost; move it out of the bag",
             (folder.path() / id).string());
    }
    try {
      folder.move(id, bag_, name.text(0));
    } catch (const Error& error) {
      if (error.detail().os_error != EEXIST && error.detail().os_error != ENOTDIR) throw;
      throw make_error(ErrorCode::io,
                       "something else is in the way of {}, whose file waits in {}; move that out "
                       "of the bag, and export again",
                       name.text(0), folder.path().string());
    }
    ++status_.items_done;
  }
  step();
  sync_all(bag_);
  staging_.remove_if_empty(held);
}

void Moves::step() {
  throw_if_ended(options_.context);
  if (options_.on_progress) options_.on_progress(status_);
}

}  // namespace st5800::bulk
