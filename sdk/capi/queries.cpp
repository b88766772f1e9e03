// Result sets and statements.

#include "sdk/capi/records.hpp"
#include "sdk/capi/search.hpp"
#include "sdk/capi/session.hpp"

#include <algorithm>
#include <map>

namespace st5800::detail::capi {
namespace {

class ResultSet : public Handle {
 public:
  ResultSet(std::shared_ptr<Connection> connection, const Client& client, const Search& search)
      : Handle{Kind::result_set}, connection_{std::move(connection)} {
    auto [results, first] = start(client, connection_->schema(), search);
    results_.emplace(std::move(results));
    first_ = first;
    for (const std::string& name : search.selects) {
      if (std::ranges::find(columns_, name, &Field::name) != columns_.end()) continue;
      columns_.push_back({.name = name, .type = connection_->type_of(name)});
    }
  }

  ResultSet(std::shared_ptr<Connection> connection, std::vector<ObjectId> ids)
      : Handle{Kind::result_set}, connection_{std::move(connection)}, ids_{std::move(ids)} {}

  /// False at the end. A failure ends the rows, and is thrown again by each later call.
  bool next(hc_oid& oid, hc_nvr_t** nvrp) {
    bool found = false;
    if (!failure_ &&
        connection_->run([&](const Client&) { found = take(oid, nvrp); }) != HCERR_OK) {
      failure_ = connection_->status();
    }
    report_failure();
    return found;
  }

  void report_failure() {
    if (!failure_) return;
    connection_->status() = *failure_;
    throw Refusal{failure_->code};
  }

  /// In milliseconds, and 0 if rows may be missing.
  hc_long_t integrity_time() const {
    if (failure_ || (results_ && !results_->complete())) return 0;
    // An answer that needed no index, such as that to a contradiction, was whole when it was asked.
    const auto vouched = results_ ? results_->integrity_time() : std::nullopt;
    return vouched.value_or(began_).time_since_epoch().count();
  }

 private:
  bool take(hc_oid& oid, hc_nvr_t** nvrp) {
    const Row* row = nullptr;
    if (results_) row = first_ ? *std::exchange(first_, std::nullopt) : results_->next();
    if (row == nullptr && ids_given_ == ids_.size()) return false;
    if (nvrp != nullptr) *nvrp = columns_.empty() ? nullptr : record_of(*row).release();
    const std::string hex = to_string(row != nullptr ? row->id() : ids_[ids_given_++]);
    std::copy_n(hex.c_str(), sizeof oid, oid);
    return true;
  }

  Owned<Nvr> record_of(const Row& row) const {
    Owned<Nvr> nvr = create<Nvr>(connection_->schema());
    for (const Field& column : columns_) {
      nvr->append(column.name, to_c(row.at(column.name), column.type));
    }
    if (nvr->find(fields::object_id) == nullptr) {
      nvr->append(fields::object_id, to_c(row.id(), Type::object_id));
    }
    return nvr;
  }

  std::shared_ptr<Connection> connection_;
  Timestamp began_ = std::chrono::floor<Timestamp::duration>(std::chrono::system_clock::now());
  std::optional<Status> failure_;

  std::optional<Results> results_;
  std::optional<const Row*> first_;  // Until it is given.
  std::vector<Field> columns_;

  std::vector<ObjectId> ids_;  // The system cache's answer, in place of results_.
  std::size_t ids_given_ = 0;
};

struct Statement : Handle {
  Statement(std::shared_ptr<Connection> its_connection, std::string_view its_where)
      : Handle{Kind::statement}, connection{std::move(its_connection)}, where{its_where} {}

  std::vector<Value> parameters() const {
    std::vector<Value> values;
    for (const auto& [which, bound] : bindings) {
      if (which != std::ssize(values) + 1) {
        refuse("parameter {} is bound where {} was expected: bind each ? by its number, from 1",
               which, values.size() + 1);
      }
      values.push_back(from_c(bound.value, fmt::format("parameter {}", which)));
    }
    return values;
  }

  std::shared_ptr<Connection> connection;
  std::string where;
  std::map<int, CValue> bindings;
};

ResultSet& result_set_of(hc_query_result_set_t* handle, hcerr_t if_null = HCERR_NULL_HANDLE) {
  require(handle != nullptr, if_null);
  return open<ResultSet>(handle, Kind::result_set, HCERR_INVALID_RESULT_SET);
}

Statement& statement_of(hc_pstmt_t* handle) {
  require(handle != nullptr, HCERR_NULL_HANDLE);
  return open<Statement>(handle, Kind::statement, HCERR_INVALID_HANDLE);
}

template <typename Make>
hcerr_t bind_made(hc_pstmt_t* handle, int which, const Make& make) {
  return guarded([&] {
    Statement& statement = statement_of(handle);
    statement.bindings.insert_or_assign(which, CValue{make()});
  });
}

std::vector<std::string> names_of(hc_string_t* selects, int count) {
  std::vector<std::string> names;
  if (selects == nullptr) return names;
  require(count > 0, HCERR_MISSING_SELECT_CLAUSE);
  for (const char* name : std::span(selects, count)) names.emplace_back(text_of(name));
  return names;
}

template <typename Make>
void open_results(Connection& connection, int page_size, hc_query_result_set_t** rsetp,
                  const Make& make) {
  const hcerr_t code = connection.run([&](const Client& client) {
    require(page_size > 0 && rsetp != nullptr);
    *rsetp = make(client).release();
  });
  require(code == HCERR_OK, code);
}

void execute(const Statement& statement, hc_string_t* selects, int n_selects, int page_size,
             hc_query_result_set_t** rsetp) {
  open_results(*statement.connection, page_size, rsetp, [&](const Client& client) {
    return create<ResultSet>(statement.connection, client,
                             Search{.where = statement.where,
                                    .parameters = statement.parameters(),
                                    .selects = names_of(selects, n_selects),
                                    .page_size = static_cast<std::size_t>(page_size)});
  });
}

}  // namespace
}  // namespace st5800::detail::capi

using namespace st5800;
using namespace st5800::detail::capi;

hcerr_t hc_query_ez(hc_session_t* session, const char* query, hc_string_t selects[], int n_selects,
                    int results_per_fetch, hc_query_result_set_t** rsetp) {
  clear(rsetp);
  return guarded([&] {
    execute({connection_of(session), text_of(query)}, selects, n_selects, results_per_fetch, rsetp);
  });
}

hcerr_t hc_query_holds_ez(hc_session_t* session, const char* query, int results_per_fetch,
                          hc_query_result_set_t** rsetp) {
  clear(rsetp);
  return guarded([&] {
    const std::shared_ptr<Connection>& connection = connection_of(session);
    open_results(*connection, results_per_fetch, rsetp, [&](const Client& client) {
      return create<ResultSet>(connection, client.query_system_cache(text_of(query)));
    });
  });
}

hcerr_t hc_qrs_next_ez(hc_query_result_set_t* rset, hc_oid* oid, hc_nvr_t** nvrp, int* finishedp) {
  if (finishedp != nullptr) *finishedp = 1;  // Many loops look at nothing else.
  return guarded([&] {
    ResultSet& results = result_set_of(rset, HCERR_INVALID_RESULT_SET);
    int& finished = at(finishedp);
    finished = results.next(at(oid), nvrp) ? 0 : 1;
  });
}

hcerr_t hc_qrs_is_query_complete(hc_query_result_set_t* rset, int* completep) {
  return guarded([&] { at(completep) = result_set_of(rset).integrity_time() > 0 ? 1 : 0; });
}

hcerr_t hc_qrs_get_query_integrity_time(hc_query_result_set_t* rset, hc_long_t* timep) {
  return guarded([&] { at(timep) = result_set_of(rset).integrity_time(); });
}

hcerr_t hc_qrs_free(hc_query_result_set_t* rset) {
  const CancelShield shield;
  return guarded([&] {
    Owned<ResultSet> { &result_set_of(rset) } -> report_failure();
  });
}

hcerr_t hc_pstmt_create(hc_session_t* session, const char* query, hc_pstmt_t** pstmtp) {
  clear(pstmtp);
  return guarded([&] {
    const std::shared_ptr<Connection>& connection = connection_of(session);
    hc_pstmt_t*& out = at(pstmtp);
    out = create<Statement>(connection, text_of(query)).release();
  });
}

hcerr_t hc_pstmt_free(hc_pstmt_t* pstmt) {
  const CancelShield shield;
  return guarded([&] { Destroy{}(&statement_of(pstmt)); });
}

hcerr_t hc_pstmt_set_string(hc_pstmt_t* pstmt, int which, const char* value) {
  return bind_made(pstmt, which, [&] { return to_c(text_of(value), Type::string); });
}

hcerr_t hc_pstmt_set_char(hc_pstmt_t* pstmt, int which, const char* value) {
  return hc_pstmt_set_string(pstmt, which, value);
}

hcerr_t hc_pstmt_set_double(hc_pstmt_t* pstmt, int which, double value) {
  return bind_made(pstmt, which, [&] { return to_c(value, Type::real); });
}

hcerr_t hc_pstmt_set_long(hc_pstmt_t* pstmt, int which, hc_long_t value) {
  return bind_made(pstmt, which, [&] { return to_c(value, Type::integer); });
}

hcerr_t hc_pstmt_set_date(hc_pstmt_t* pstmt, int which, const tm* value) {
  return bind_made(pstmt, which, [&] { return c_date(value); });
}

hcerr_t hc_pstmt_set_time(hc_pstmt_t* pstmt, int which, time_t value) {
  return bind_made(pstmt, which, [&] { return c_time(value); });
}

hcerr_t hc_pstmt_set_timestamp(hc_pstmt_t* pstmt, int which, const timespec* value) {
  return bind_made(pstmt, which, [&] { return c_timestamp(value); });
}

hcerr_t hc_pstmt_set_binary(hc_pstmt_t* pstmt, int which, const unsigned char* bytes, int size) {
  return bind_made(pstmt, which, [&] {
    require(size > 0, HCERR_BAD_REQUEST);
    require(bytes != nullptr);
    return to_c(Bytes(bytes, bytes + size), Type::binary);
  });
}

hcerr_t hc_pstmt_query_ez(hc_pstmt_t* pstmt, hc_string_t selects[], int n_selects,
                          int results_per_fetch, hc_query_result_set_t** rsetp) {
  clear(rsetp);
  return guarded(
      [&] { execute(statement_of(pstmt), selects, n_selects, results_per_fetch, rsetp); });
}
