#include "sdk/client/paging/feed.hpp"

#include "sdk/client/operations.hpp"
#include "sdk/query/tree.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <algorithm>

namespace st5800::detail::client {
namespace {

using std::chrono::milliseconds;

/// For the nodes of a cell, whose clocks differ a little, and for a store that is under way: its
/// record has a creation time before the cell knows that there is anything to index.
constexpr std::int64_t feed_margin = 60'000;
constexpr std::size_t most_witnesses = 3;

/// This machine's date. It moves on with a clock that a test has given.
std::int64_t local_time(const Clock& clock) {
  const auto ahead = clock.now() - std::chrono::steady_clock::now();
  return std::chrono::floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch() +
                                          ahead)
      .count();
}

}  // namespace

Feed::Feed(std::shared_ptr<Session> session, Query query, ChangeOptions options)
    : session_{std::move(session)},
      query_{std::move(query)},
      options_{std::move(options)},
      call_{*session_, "read the changes", options_.context} {
  if (query::Access::node(query_)->op == query::Op::verbatim) {
    call_.fail(ErrorCode::invalid_argument, "a verbatim query cannot be limited to what is new");
  }
  if (!options_.since.empty()) marks_ = read_marks(options_.since, identity());
  for (const auto& entry : marks_) {
    if (options_.expect_cells) session_->hive.expect({entry.first});
  }
  call_.retry([&] { call_.fetch_descriptor(); });
  fetcher_.emplace(
      session_, query_,
      QueryOptions{.accept_partial = options_.accept_partial, .context = options_.context},
      [this](CellId cell) { return query_for(cell); });
}

std::string Feed::identity() const { return query::identity(query_) + " changes"; }

Query Feed::query_for(CellId cell) try {
  const Mark& mark = marks_[cell] = look_at(cell);
  looked_at_.insert(cell);
  return mark.from > 0 ? query::Access::narrowed(query_, field(fields::object_ctime) >= mark.from)
                       : query_;
} catch (const Error& error) {
  const bool vanished = session_->hive.view()->find(cell) == nullptr;
  if (error.code() != ErrorCode::unavailable || !vanished) throw;
  return query_;
}

/// The cell's mark, set back as far as it must be to hold still.
Mark Feed::look_at(CellId cell) {
  const Mark before = marks_[cell];
  Mark mark{.witnesses = surviving(before.witnesses)};
  call_.retry([&] { mark.cell_time = fetch_date(call_, cell).time_since_epoch().count(); });
  mark.local_time = local_time(*session_->options.clock);

  const std::int64_t passed_there = mark.cell_time - before.cell_time;
  const std::int64_t passed_here = mark.local_time - before.local_time;
  if (mark.witnesses.empty() || std::min(passed_there, passed_here) < -feed_margin) return mark;
  // The cell's clock may have been set back by this much just after the last look.
  const std::int64_t lost = std::max<std::int64_t>(0, passed_here - passed_there);
  mark.from = std::min(before.from, before.cell_time - lost - feed_margin);
  return mark;
}

/// From the first that the cell still has.
std::vector<ObjectId> Feed::surviving(std::vector<ObjectId> witnesses) {
  while (!witnesses.empty()) {
    try {
      call_.retry([&] { fetch_system_record(call_, witnesses.front()); });
      break;
    } catch (const Error& error) {
      // One that is damaged must not stop the feed. If the cell is down, its clock will tell.
      throw_if_ended(options_.context);
      if (error.code() == ErrorCode::unavailable && error.detail().http_status == 0) throw;
      witnesses.erase(witnesses.begin());
    }
  }
  return witnesses;
}

const Row& Feed::take() {
  const Row& row = fetcher_->take();
  const CellId cell = row.id().cell();
  if (!looked_at_.contains(cell)) return row;
  std::vector<ObjectId>& witnesses = marks_[cell].witnesses;
  if (witnesses.size() < most_witnesses && std::ranges::count(witnesses, row.id()) == 0) {
    witnesses.push_back(row.id());
  }
  return row;
}

std::string Feed::position() const {
  std::map<CellId, Mark> marks;
  for (const CellId cell : session_->hive.known()) {
    Mark& mark = marks[cell];
    if (const auto kept = marks_.find(cell); kept != marks_.end()) mark = kept->second;
    const std::int64_t vouched = looked_at_.contains(cell) ? fetcher_->vouched_by(cell) : 0;
    if (vouched > 0)
      mark.from = std::max(mark.from, std::min(vouched, mark.cell_time) - feed_margin);
  }
  return write_position(marks, identity());
}

}  // namespace st5800::detail::client
