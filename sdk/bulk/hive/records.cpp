#include "sdk/bulk/hive/records.hpp"

#include "sdk/support/threads/task.hpp"

#include <algorithm>
#include <deque>

namespace st5800::bulk {

std::string address_of(const Client& client, const Context& context) {
  return client.last_known(context).cells.at(0).address;
}

AnyRecord read_record(const Client& client, const ObjectId& id, const Context& context) {
  RawRecord raw = client.retrieve_raw_metadata(id, context);
  if (raw.fields) return {{raw.system, std::move(*raw.fields)}};
  return {{raw.system}, Unreadable{std::move(raw.document), std::move(raw.fault)}};
}

std::optional<AnyRecord> find_record(const Client& client, const ObjectId& id,
                                     const Context& context) {
  try {
    return read_record(client, id, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

void find_records(
    const Client& client, const std::vector<ObjectId>& ids, const Context& context,
    const std::function<bool(const ObjectId&, const std::optional<AnyRecord>&)>& visit) {
  struct Lookup {
    std::optional<AnyRecord> record;
    std::optional<detail::Task> task;
  };
  const std::size_t at_once = std::clamp<std::size_t>(detail::Task::most_at_once(), 1, 400);
  std::deque<Lookup> lookups;
  for (std::size_t next = 0, done = 0; done < ids.size(); ++done, lookups.pop_front()) {
    for (; next < ids.size() && lookups.size() < at_once; ++next) {
      Lookup& lookup = lookups.emplace_back();
      lookup.task.emplace(context, [&client, &lookup, &id = ids[next]](const Context& own) {
        lookup.record = find_record(client, id, own);
      });
      if (next != done) lookup.task->start();
    }
    lookups.front().task->wait();
    if (!visit(ids[done], lookups.front().record)) return;
  }
}

}  // namespace st5800::bulk
