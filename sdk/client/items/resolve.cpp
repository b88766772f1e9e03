#include "sdk/client/items/place.hpp"
#include "sdk/client/items/records.hpp"
#include "sdk/support/text/bytes.hpp"

#include <st5800/client.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace st5800 {

using namespace detail::client;

namespace {

constexpr std::size_t ids_at_once = 2000;
constexpr std::size_t old_oid_size = 28;

/// What an OID of release 1.0 shares with the one that the upgrade gave its object.
Bytes tail_of(std::span<const std::uint8_t> id) {
  const auto tail = id.last(25);
  return {tail.begin(), tail.end()};
}

/// Finds records by what they are, or were, called.
class Resolver {
 public:
  Resolver(const Client& client, const Context& context) : client_{client}, context_{context} {}

  void add(const std::string& text) {
    const auto bytes = detail::from_hex(text);
    if (bytes && bytes->size() == old_oid_size && bytes->front() == 1) {
      by_tail_.emplace(tail_of(*bytes), found_.size());
    } else {
      by_id_.emplace(ObjectId::parse(text), found_.size());
    }
    found_.emplace_back();
  }

  std::vector<std::optional<ObjectId>> run() {
    const Schema schema = client_.schema(context_);
    // A record's own OID outranks its copies, and an origin outranks a store id.
    match(fields::object_id, [](const ObjectId& id) { return Value{id}; });
    if (keeps_items(schema)) match(fields::origin_id, to_link);
    if (has_store_id(schema)) {
      match(fields::store_id, [](const ObjectId& id) {
        const StoreId copy = store_id_of_copy(id);
        return Value{Bytes{copy.begin(), copy.end()}};
      });
    }
    if (!by_tail_.empty()) match_tails(schema);
    if (!all_found()) match_unindexed();
    if (shortfall_.empty() || all_found()) return found_;
    ErrorDetail detail;
    if (cell_is_missing_) detail.remedies = {Remedy::gone_cells};
    throw Error{ErrorCode::incomplete, "cannot resolve every OID: " + shortfall_, detail};
  }

 private:
  bool all_found() const {
    return std::ranges::all_of(found_, &std::optional<ObjectId>::has_value);
  }

  void each_row(const Query& query, const std::function<void(const Row&)>& visit) {
    Results rows = client_.query(query, {.accept_partial = true, .context = context_});
    for (const Row& row : rows) visit(row);
    if (!rows.complete()) shortfall_ = rows.shortfall();
    cell_is_missing_ |= !rows.missing_cells().empty();
    cells_.merge(rows.cells());
  }

  template <typename Key>
  void settle(const std::multimap<Key, std::size_t>& wanted, const Key& key, const ObjectId& id) {
    for (auto [each, end] = wanted.equal_range(key); each != end; ++each) {
      if (!found_[each->second]) found_[each->second] = id;
    }
  }

  void match(std::string_view name, const std::function<Value(const ObjectId&)>& value_of) {
    for (auto next = by_id_.begin(); next != by_id_.end();) {
      std::multimap<Value, std::size_t> wanted;
      std::vector<Value> values;
      for (; next != by_id_.end() && values.size() < ids_at_once; ++next) {
        if (found_[next->second]) continue;
        wanted.emplace(values.emplace_back(value_of(next->first)), next->second);
      }
      if (values.empty()) continue;
      each_row(Query{field(name).in(values)}.require({std::string{name}}),
               [&](const Row& row) { settle(wanted, row.at(name), row.id()); });
    }
  }

  void match_tails(const Schema& schema) {
    each_row({}, [&](const Row& row) { settle(by_tail_, tail_of(row.id().bytes()), row.id()); });
    if (!keeps_items(schema)) return;
    each_row(Query{}.require({std::string{fields::origin_id}}), [&](const Row& row) {
      const auto origin = from_link(row.find(fields::origin_id));
      if (origin) settle(by_tail_, tail_of(origin->bytes()), row.id());
    });
  }

  void match_unindexed() {
    for (const CellStatus& cell : client_.cells(context_)) cells_.insert(cell.id);
    for (const auto& [id, index] : by_id_) {
      if (found_[index] || !id.is_record() || !cells_.contains(id.cell())) continue;
      if (find_record(client_, id, context_)) found_[index] = id;
    }
  }

  const Client& client_;
  const Context& context_;
  // The places in `found_` of what is asked for.
  std::multimap<ObjectId, std::size_t> by_id_;
  std::multimap<Bytes, std::size_t> by_tail_;
  std::vector<std::optional<ObjectId>> found_;
  std::string shortfall_;
  std::set<CellId> cells_;  // With any that has vanished since its rows were read.
  bool cell_is_missing_ = false;
};

}  // namespace

std::vector<std::optional<ObjectId>> Client::resolve(const std::vector<std::string>& ids,
                                                     const Context& context) const {
  Resolver resolver{*this, context};
  for (const std::string& id : ids) resolver.add(id);
  return resolver.run();
}

}  // namespace st5800
