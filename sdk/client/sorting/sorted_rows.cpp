#include "sdk/client/sorting/sorted_rows.hpp"

#include "sdk/client/sorting/sort_key.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <ranges>

namespace st5800::detail::client {
namespace {

/// Any match may be the first in order, so none is left unread.
QueryOptions for_every_match(QueryOptions options) {
  options.limit.reset();
  options.resume_from.clear();
  return options;
}

std::string resume(Session& session, std::string_view text, std::string_view identity) {
  if (text.empty()) return "";
  SortedPosition position = read_sorted_position(text, identity);
  session.hive.expect(position.known_cells);
  return std::move(position.last);
}

}  // namespace

SortedRows::SortedRows(const std::shared_ptr<Session>& session, const Query& query,
                       const QueryOptions& options)
    : session_{session},
      sort_{options.sort},
      identity_{fmt::format("{}sort {} {} {}", query::identity(query), options.current,
                            sort_.descending, sort_.field)},
      context_{options.context},
      call_{*session, "sort the rows", context_},
      last_{resume(*session, options.resume_from, identity_)},
      matches_{session, query.select({sort_.field}), for_every_match(options)},
      sorter_{{.spool_directory = session->options.spool_directory,
               .limit = options.limit.value_or(Sorter::Options{}.limit)}} {
  row_.columns_ = std::make_shared<const std::vector<std::string>>(query.columns());
  row_.values_.resize(query.columns().size());
}

void SortedRows::read_matches() {
  std::string entry;
  while (matches_.has_next()) {
    const Row& row = matches_.take();
    entry.clear();
    append_key(entry, row.find(sort_.field), sort_.descending);
    entry += as_chars(row.id().bytes());
    if (entry <= last_) continue;
    for (const std::optional<Value>& value : row.values().first(row_.values_.size())) {
      append_value(entry, value ? &*value : nullptr);
    }
    sorter_.add(entry);
  }
  has_all_ = true;
}

bool SortedRows::has_next() {
  if (!has_all_) read_matches();
  if (has_ended(context_)) call_.check_context();
  if (!next_) next_ = sorter_.next();
  is_sorted_ = true;
  return next_.has_value();
}

const Row& SortedRows::take() {
  std::string_view entry = std::exchange(next_, std::nullopt).value();
  for (std::optional<Value>& value : std::views::reverse(row_.values_)) value = take_last(entry);
  row_.id_ = ObjectId::from_bytes(as_bytes(entry).last(ObjectId::size)).value();
  last_ = entry;
  return row_;
}

std::string SortedRows::position() const {
  return write_position(SortedPosition{last_, session_->hive.known()}, identity_);
}

}  // namespace st5800::detail::client
