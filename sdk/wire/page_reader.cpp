#include "sdk/wire/page_reader.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

#include <algorithm>
#include <utility>

namespace st5800::detail::wire {
namespace {

/// The size of what append_utf() wrote at the front of `bytes`, or 0 if it is not all there.
std::size_t utf_size(std::string_view bytes) {
  if (bytes.size() < 2) return 0;
  const auto head = as_bytes(bytes);
  const std::size_t size = 2 + (std::size_t{head[0]} << 8 | head[1]);
  return size <= bytes.size() ? size : 0;
}

}  // namespace

PageReader::PageReader(std::span<const std::string> select, Page& page)
    : columns_{select}, encoded_(columns_.size()), page_{page} {
  page_.ids.clear();
  page_.values.clear();
  page_.cookie.clear();
  for (const std::string& name : columns_.encoded_names) {
    labels_.push_back({"", labels_.size()});
    append_utf(labels_.back().bytes, name);
  }
}

void PageReader::add(std::string_view bytes) {
  if (fault_) return;
  try {
    unread_ += bytes;
    unread_.erase(0, read_rows(unread_));
  } catch (const Malformed&) {
    fault_ = std::current_exception();
  }
}

void PageReader::finish() {
  if (fault_) std::rethrow_exception(fault_);
  std::string_view bytes = unread_;
  if (take_i32(bytes) != no_more) ends_early();
  if (const std::int32_t length = take_i32(bytes); length != no_more) {
    if (utf_size(bytes) == 0) ends_early();
    page_.cookie = take_bytes(bytes, utf_size(bytes)).substr(2);
    if (page_.cookie.empty() || std::cmp_not_equal(length, page_.cookie.size())) {
      throw Malformed{"the cookie has the wrong length"};
    }
  }
  page_.integrity_time = take_i64(bytes);
  if (!bytes.empty()) throw Malformed{"something follows the page"};
}

[[gnu::flatten]] std::size_t PageReader::read_rows(std::string_view bytes) {
  const bool only_ids = columns_.selected == 0;
  std::size_t done = 0;
  while (bytes.size() - done >= sizeof(std::int32_t)) {
    std::string_view row = bytes.substr(done);
    const std::int32_t head = take_i32(row);
    if (head == no_more) break;
    if (std::cmp_not_equal(head, only_ids ? ObjectId::size : columns_.size())) {
      throw Malformed{"a row has the wrong size"};
    }
    const std::size_t size = only_ids ? read_id_row(row) : read_select_row(row);
    if (size == 0) break;
    done += sizeof head + size;
  }
  return done;
}

std::size_t PageReader::read_id_row(std::string_view bytes) {
  if (bytes.size() < ObjectId::size) return 0;
  const auto id = ObjectId::from_bytes(as_bytes(bytes).first(ObjectId::size));
  if (!id) throw Malformed{"a row has no valid OID"};
  page_.ids.push_back(*id);
  return ObjectId::size;
}

std::size_t PageReader::read_select_row(std::string_view bytes) {
  std::string_view rest = bytes;
  for (auto next = labels_.begin(); next != labels_.end(); ++next) {
    if (!rest.starts_with(next->bytes) && !find_label(next, rest)) return 0;
    rest.remove_prefix(next->bytes.size());
    const std::size_t size = utf_size(rest);
    if (size == 0) return 0;
    encoded_[next->column] = take_bytes(rest, size).substr(2);
  }
  page_.values.push_encoded(std::span{encoded_}.first(columns_.selected));
  page_.ids.push_back(decode_id(encoded_[columns_.id]));
  return bytes.size() - rest.size();
}

/// Moves the label that `bytes` start with up to `next`. False if it is not all there.
bool PageReader::find_label(Labels::iterator next, std::string_view bytes) {
  const auto found = std::find_if(
      next, labels_.end(), [&](const Label& label) { return bytes.starts_with(label.bytes); });
  if (found != labels_.end()) {
    std::iter_swap(next, found);
    return true;
  }
  if (utf_size(bytes) != 0)
    throw Malformed{"a row has a field that was not selected, or has one twice"};
  return false;
}

Page read_binary_page(std::string_view bytes, std::span<const std::string> select) {
  Page page;
  PageReader reader{select, page};
  reader.add(bytes);
  reader.finish();
  return page;
}

}  // namespace st5800::detail::wire
