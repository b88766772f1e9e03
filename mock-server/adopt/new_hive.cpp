#include "mock-server/adopt/new_hive.hpp"

#include <st5800/items.hpp>

#include "sdk/query/binder.hpp"
#include "sdk/wire/documents.hpp"

#include <thread>

namespace st5800::mock {

NewHive::NewHive(Storage& storage) : storage_{storage} { follow_manifest(); }

void NewHive::change(const std::function<void(Manifest&)>& edit) {
  storage_.change(edit);
  follow_manifest();
}

void NewHive::note_adopt_from(const std::string& source) const {
  storage_.change([&](Manifest& manifest) { manifest.adopting.insert(source); });
}

void NewHive::follow_manifest() {
  manifest_ = storage_.manifest();
  schema_ = manifest_->schema();
  for (const auto& [cell, archive] : archives_) archive->follow(*manifest_);
  for (const CellId cell : manifest_->cells) {
    if (!archives_.contains(cell))
      archives_[cell] = storage_.open(cell, *manifest_, options_, clock_);
  }
}

void NewHive::each_record(const std::function<void(const SystemRecord&)>& visit) const {
  for (const auto& [cell, archive] : archives_) archive->each_record(visit);
}

std::optional<Archive::StoredRecord> NewHive::find(const ObjectId& id) const try {
  if (!archives_.contains(id.cell())) return std::nullopt;
  return archive_of(id).record(id);
} catch (const Error& error) {
  if (error.code() == ErrorCode::not_found) return std::nullopt;
  throw;
}

std::set<ObjectId> NewHive::records_of_item(const ObjectId& item) const {
  std::set<ObjectId> ids;
  if (!keeps_items(schema_)) return ids;
  const Search search{query::bind_exactly(*query::Access::node(linked_to({item})), schema_), {}};
  for (const auto& [cell, archive] : archives_) {
    archive->scan(search, [&](const Matches& matches) {
      ids.insert(matches.ids.begin(), matches.ids.end());
      return true;
    });
  }
  return ids;
}

bool NewHive::is_in_ledger(const ObjectId& id) const {
  return manifest_->schema_files && archives_.contains(id.cell()) &&
         archive_of(id).is_in_ledger(id);
}

Metadata NewHive::indexable(const Metadata& fields) const {
  Metadata kept = fields;
  std::erase_if(kept, [&](const auto& field) {
    const Field* const own = schema_.find(field.first);
    const Type given = field.second.type();
    return own == nullptr || (own->type != given && !(is_text(own->type) && is_text(given)));
  });
  return read_document(detail::wire::write_metadata(kept));
}

void NewHive::await_storage() const {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (true) {
    try {
      return storage_.check();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable || std::chrono::steady_clock::now() > limit) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{500});
  }
}

}  // namespace st5800::mock
