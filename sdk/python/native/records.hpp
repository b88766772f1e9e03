#pragma once

// The SDK's results as st5800/_records.py has them. See convert.hpp.

#include "sdk/python/native/convert.hpp"

#include <st5800/client.hpp>

namespace st5800::python {

inline auto words(Type /*tag*/, Here /*tag*/) { return words_up_to(Type::object_id); }
inline std::vector<std::string_view> words(IndexState /*tag*/, Here /*tag*/) {
  return {"already_indexed", "indexed_now", "not_indexed"};
}

const char* members(SystemRecord& it, auto& visit) {
  MEMBER(id), MEMBER(size), MEMBER(sha1), MEMBER(created);
  return "_records.SystemRecord";
}

const char* members(Stored& it, auto& visit) {
  members(static_cast<SystemRecord&>(it), visit);
  MEMBER(indexed), MEMBER(found), MEMBER(possible_duplicates), MEMBER(unsettled_attempts);
  MEMBER(earlier_run_unsettled);
  return "_records.Stored";
}

const char* members(Record& it, auto& visit) {
  members(it.system, visit);
  MEMBER(fields);
  return "_records.Record";
}

const char* members(RawRecord& it, auto& visit) {
  members(it.system, visit);
  visit("document", Bytes(it.document.begin(), it.document.end()));
  MEMBER(fields), MEMBER(fault);
  return "_records.RawRecord";
}

const char* members(Place& it, auto& visit) {
  visit("origin_id", it.origin.id), visit("origin_time", it.origin.time);
  MEMBER(item), MEMBER(version), MEMBER(data_time);
  return "_records.Place";
}

const char* members(Version& it, auto& visit) {
  MEMBER(record), MEMBER(place), MEMBER(current), MEMBER(conflict);
  return "_records.Version";
}

const char* members(Withdrawal& it, auto& visit) {
  MEMBER(id), MEMBER(item), MEMBER(time), MEMBER(reason), MEMBER(ids), MEMBER(digests),
      MEMBER(kept);
  return "_records.Withdrawal";
}

const char* members(History& it, auto& visit) {
  MEMBER(item), MEMBER(versions), MEMBER(withdrawals);
  return "_records.History";
}

const char* members(Withdrawn& it, auto& visit) {
  MEMBER(withdrawal), MEMBER(deleted);
  return "_records.Withdrawn";
}

const char* members(Field& it, auto& visit) {
  MEMBER(name), MEMBER(type), MEMBER(length), MEMBER(queryable), MEMBER(writable);
  return "_records.Field";
}

const char* members(Budget::Item& it, auto& visit) {
  MEMBER(use), MEMBER(type), MEMBER(bytes);
  return "_records.BudgetItem";
}

const char* members(Budget::Branch& it, auto& visit) {
  MEMBER(where), MEMBER(requests);
  return "_records.BudgetBranch";
}

const char* members(Budget& it, auto& visit) {
  MEMBER(bytes), MEMBER(limit), MEMBER(reserved), MEMBER(requests), MEMBER(refusal), MEMBER(items);
  MEMBER(branches);
  return "_records.Budget";
}

const char* members(CellStatus& it, auto& visit) {
  MEMBER(id), MEMBER(address), MEMBER(own_address), MEMBER(used_capacity), MEMBER(total_capacity);
  MEMBER(nodes_seen), MEMBER(request_limit);
  return "_records.CellStatus";
}

const char* members(Counters& it, auto& visit) {
  MEMBER(attempts), MEMBER(retries), MEMBER(bytes_sent), MEMBER(bytes_received),
      MEMBER(time_queued);
  return "_records.Counters";
}

}  // namespace st5800::python
