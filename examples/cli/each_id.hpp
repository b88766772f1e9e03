#pragma once

#include <st5800/async.hpp>

#include "examples/cli/failure.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <deque>
#include <functional>
#include <set>
#include <vector>

namespace st5800::cli {

/// Does `act` for many OIDs at once, on other threads, and gives `take` each result in order. It
/// goes on past failures. The result is `partial` if some succeeded, or else the first failure's.
template <typename Result>
Exit for_each_id(const Client& client, const std::vector<ObjectId>& ids,
                 const std::function<Result(const ObjectId&, const Context&)>& act,
                 const std::function<void(const ObjectId&, const Result&)>& take) {
  constexpr std::size_t most_pending = 400;
  AsyncClient calls{client};
  std::deque<Future<Result>> pending;
  std::set<ObjectId> pending_ids;  // An OID that is given twice is not to race with itself.
  std::set<CellId> unavailable;    // Waiting for one again for every OID could take hours.
  std::vector<Exit> failures;
  for (std::size_t next = 0, done = 0; done < ids.size(); ++done, pending.pop_front()) {
    for (; next < ids.size() && next < done + most_pending; ++next) {
      const ObjectId& id = ids[next];
      if (!pending_ids.insert(id).second) break;
      const auto work = [&, skip = unavailable.contains(id.cell())](const Client& /*client*/,
                                                                    const Context& context) {
        if (!skip) return act(id, context);
        throw Error{ErrorCode::unavailable,
                    "skipped " + to_string(id) + ": its cell is unavailable"};
      };
      pending.push_back(calls.submit(work, interruptible()));
    }
    try {
      take(ids[done], pending.front().get());
    } catch (const Error& error) {
      throw_if_interrupted();
      if (error.code() == ErrorCode::unavailable) unavailable.insert(ids[done].cell());
      failures.push_back(report(error));
    }
    pending_ids.erase(ids[done]);
  }
  if (failures.empty()) return Exit::done;
  if (ids.size() > 1) note(fmt::format("{} of {} failed", failures.size(), ids.size()));
  return failures.size() < ids.size() ? Exit::partial : failures.front();
}

}  // namespace st5800::cli
