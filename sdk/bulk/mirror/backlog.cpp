#include "sdk/bulk/mirror/backlog.hpp"

namespace st5800::bulk {

Backlog::Backlog(Bookmark& bookmark, Pass pass) : bookmark_{bookmark}, pass_{pass} {
  const auto take = [this](const ObjectId& original) { add(original); };
  if (pass != Pass::only_new) bookmark.each(Bookmark::Exception::failed, take);
  if (pass == Pass::whole) bookmark.each(Bookmark::Exception::open, take);
}

void Backlog::add(const ObjectId& original) {
  if (originals_.size() <= most_related) originals_.insert(original);
}

void Backlog::add_change(const ObjectId& original) {
  const auto exception = bookmark_.exception_for(original);
  if (exception ? exception == Bookmark::Exception::gone : !bookmark_.settled_copy(original)) {
    add(original);
  }
}

void Backlog::add_lost_copies(const Client& target, const Context& context) {
  const Database copies =
      scratch_database("CREATE TABLE copies (id BLOB PRIMARY KEY) WITHOUT ROWID");
  Statement insert = copies.prepare("INSERT INTO copies VALUES (?)");
  for (const Row& row : target.query({}, {.accept_partial = true, .context = context})) {
    insert.with(row.id().bytes()).step();
  }
  Statement find = copies.prepare("SELECT 1 FROM copies WHERE id = ?");
  bookmark_.each_copied([&](const ObjectId& original, const std::optional<ObjectId>& copy) {
    if (!copy || !find.with(copy->bytes()).step()) add(original);
  });
}

bool Backlog::list(HiveList& source, HiveList& target, const Context& context) {
  if (originals_.empty() && pass_ != Pass::whole) return true;
  if (originals_.size() > most_related || !list_related(originals_, source, target, context)) {
    return false;
  }
  using enum Bookmark::Exception;
  for (const ObjectId& original : originals_) {
    if (source.holdings.get(original)) continue;
    bookmark_.note_unlisted(original, source.shortfall.empty() ? gone : failed);
  }
  return true;
}

}  // namespace st5800::bulk
