#include "sdk/bulk/hive/inventory.hpp"

#include "sdk/bulk/files/digests.hpp"

#include <fmt/core.h>

namespace st5800::bulk {

Query with_sizes(const Query& query) { return query.select({std::string{fields::object_size}}); }

std::uint64_t size_in(const Row& row) {
  const Value* const size = row.find(fields::object_size);
  return size != nullptr ? size->as<std::int64_t>() : 0;
}

Timestamp created_in(const Row& row) {
  return Timestamp{std::chrono::milliseconds{row.get<std::int64_t>(fields::object_ctime)}};
}

SystemRecord system_record_in(const Row& row) {
  return {row.id(), size_in(row), parse_sha1(to_string(row.at(fields::object_hash))),
          created_in(row)};
}

Inventory::Inventory(const Client& client, Query query, std::optional<Timestamp> until,
                     const Context& context)
    : client_{client},
      query_{std::move(query)},
      until_{until},
      context_{context},
      began_{client.date(context)},
      hive_{client, context} {
  static_cast<void>(client_.query(query_, {.context = context_}));
}

KnownHive Inventory::read(const Query& query, bool current, Coverage& coverage,
                          const std::function<void(const Row&)>& visit) {
  Results results =
      client_.query(query, {.accept_partial = true, .context = context_, .current = current});
  return read(results, coverage, visit);
}

KnownHive Inventory::read_changes(const Query& query, std::string& position, Coverage& coverage,
                                  const std::function<void(const Row&)>& visit) {
  Results results = client_.changes(
      query,
      {.since = position, .accept_partial = true, .expect_cells = false, .context = context_});
  KnownHive known = read(results, coverage, visit);
  position = results.position();
  return known;
}

KnownHive Inventory::read(Results& results, Coverage& coverage,
                          const std::function<void(const Row&)>& visit) {
  for (const Row& row : results) {
    hive_.add(row.id());
    visit(row);
  }
  coverage = {.began = began_,
              .integrity_time = results.integrity_time(),
              .index_complete = results.complete(),
              .cells = results.cells(),
              .missing_cells = results.missing_cells(),
              .shortfall = results.shortfall()};
  if (until_ && coverage.index_complete) {
    // A query that no object can match needs no page, so it has no integrity time.
    if (const Timestamp vouched = coverage.integrity_time.value_or(began_); vouched < *until_) {
      coverage.shortfall = fmt::format(
          "the cell vouches for what was stored before {}, and not yet until {}; try again after "
          "its next sweep, which can take 12 hours or more",
          to_string(vouched), to_string(*until_));
    }
  }
  hive_.refresh();
  KnownHive known = hive_.save();
  coverage.unrecorded = hive_.fault();
  return known;
}

}  // namespace st5800::bulk
