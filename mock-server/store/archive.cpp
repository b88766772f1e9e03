#include "mock-server/store/archive.hpp"

#include "mock-server/store/ids.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/values.hpp"

namespace st5800::mock {

bool is_disk_full(const Error& error) {
  const int cause = error.detail().os_error;
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

Error no_such_object(const ObjectId& id) {
  return detail::make_error(ErrorCode::not_found, "Oid [{}] not found", internal_hex(id));
}

Error data_has_records() {
  return {ErrorCode::rejected, "Cannot delete data that records link to; delete those"};
}

Metadata read_document(std::string_view document) {
  Metadata metadata;
  for (const auto& [name, value] : detail::wire::take_metadata(document).attributes) {
    metadata.emplace(detail::wire::decode_base64(name), detail::wire::decode_value(value));
  }
  return metadata;
}

Archive::Usage Archive::usage() const {
  const std::uint64_t capacity = capacity_;
  return {used(), capacity == unlimited ? std::nullopt : std::optional{capacity}};
}

void Archive::require_room(std::uint64_t size, std::uint64_t taken) const {
  const std::uint64_t limit = capacity_;
  if (taken >= limit || size > limit - taken) {
    throw Error{ErrorCode::full, "capacity limit reached, cannot store object"};
  }
}

void Archive::require_byte(const ObjectId& id, std::uint64_t offset, std::uint64_t size) {
  if (offset < size) return;
  detail::refuse("cannot corrupt byte {} of {}: it has {} bytes", offset, to_string(id), size);
}

void Archive::each_record(const std::function<void(const SystemRecord&)>& visit) {
  for (auto page = records_after({}); !page.empty(); page = records_after(page.back().id)) {
    for (const SystemRecord& record : page) visit(record);
  }
}

// The first page is small, for a caller that wants only one match.
bool Archive::scan(Search search, const std::function<bool(const Matches&)>& visit) {
  constexpr std::size_t largest_page = 4096;
  for (search.limit = 16;; search.limit = std::min(4 * search.limit, largest_page)) {
    const Matches matches = this->search(search).matches;
    if (!visit(matches)) return false;
    if (matches.ids.size() < search.limit) return true;
    search.after = matches.ids.back();
  }
}

}  // namespace st5800::mock
