#include "mock-server/adopt/new_hive.hpp"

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
  for (const FieldSpec& spec : manifest_->fields) types_[spec.field.name] = spec.field.type;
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

bool NewHive::is_in_ledger(const ObjectId& id) const {
  return manifest_->schema_files && archives_.contains(id.cell()) &&
         archive_of(id).is_in_ledger(id);
}

Metadata NewHive::indexable(const Metadata& fields) const {
  Metadata kept = fields;
  std::erase_if(kept, [&](const auto& field) {
    const auto type = types_.find(field.first);
    const Type given = field.second.type();
    return type == types_.end() ||
           (type->second != given && !(is_text(type->second) && is_text(given)));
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
