#pragma once

#include "tests/support/collections.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::test {

using Ids = std::vector<ObjectId>;

inline Ids in_order(Ids ids) {
  std::ranges::sort(ids);
  return ids;
}

inline Amendment titled(const std::string& title) { return {.set = {{"dc.title", title}}}; }

/// An OID of some other hive. They are in the order of their numbers.
inline ObjectId foreign_id(int number, CellId cell = 99) {
  auto bytes = ObjectId::parse("0200" + std::string(46, '0') + "0200000000").bytes();
  bytes[2] = static_cast<std::uint8_t>(cell);
  bytes[5] = static_cast<std::uint8_t>(number >> 8);
  bytes[6] = static_cast<std::uint8_t>(number);
  return ObjectId::from_bytes(bytes).value();
}

inline Origin foreign_origin(int number) {
  return {Timestamp{std::chrono::seconds{1 + number}}, foreign_id(number)};
}

/// A rig that makes and reads items. By default it is a hive of three cells.
struct ItemRig : Rig {
  explicit ItemRig(mock::Options options = {.cells = 3}, ClientOptions client_options = {})
      : Rig{seeded(std::move(options)), std::move(client_options)} {}

  Record record(const ObjectId& id) const { return archive.retrieve_metadata(id); }
  Place place(const ObjectId& id) const { return place_of(record(id)); }

  /// The fields that a caller may set.
  Metadata own_fields(const ObjectId& id) const {
    Metadata values = record(id).fields;
    std::erase_if(values, [](const auto& each) { return fields::is_automatic(each.first); });
    return values;
  }

  ObjectId put_at(const Place& place, Metadata values = {}, std::optional<CellId> in = {}) const {
    return put("data", std::move(values), {.cell = in, .place = place}).id;
  }

  /// An item whose versions go round the cells, each with its own data and title.
  Ids make_item(int versions, Metadata values = {{"file.path", "a.tif"}}) const {
    const std::vector<CellId> cells = cell.cells();
    Ids ids;
    for (int i = 0; i < versions; ++i) {
      const std::string name = "v" + std::to_string(i + 1);
      values.insert_or_assign("dc.title", name);
      StoreOptions options{.cell = cells[i % cells.size()]};
      if (i > 0) options.place = Place{.item = ids.front(), .version = i + 1};
      ids.push_back(put(name, values, options).id);
    }
    return ids;
  }

  /// Leaves the next record out of the index, in spite of the check that follows its store.
  void skip_index() { cell.inject({.effect = mock::Effect::skip_index, .count = 2}); }

  Ids current(const Query& query = {}, QueryOptions options = {}) const {
    options.current = true;
    return find(query, options);
  }

  Ids versions(const ObjectId& id) const {
    Ids ids;
    for (const Version& each : archive.history(id).versions) ids.push_back(each.record.system.id);
    return ids;
  }

  /// Runs `call` once for each of its requests and each way in which that can fail. Where the cell
  /// stays down, as good as a crash of the client, `call` is then repeated.
  void at_every_request(const std::function<void()>& prepare, const std::function<void()>& call,
                        const std::function<void()>& check) {
    using mock::Effect;
    for (mock::Fault fault : {mock::Fault{.effect = Effect::lose_reply},
                              {.effect = Effect::not_ready, .count = 8},
                              {.effect = Effect::not_ready, .count = mock::Fault::always}}) {
      for (bool fired = true; fired && !::testing::Test::HasFailure(); ++fault.skip) {
        SCOPED_TRACE(std::string{to_string(fault.effect)} + " after " + std::to_string(fault.skip));
        for (const ObjectId& id : cell.records()) archive.remove(id);
        prepare();
        const mock::FaultId id = cell.inject(fault);
        const bool crashes = fault.count == mock::Fault::always;
        try {
          call();
        } catch (const Error& error) {
          EXPECT_TRUE(crashes) << error.what();
        }
        fired = cell.fired(id) > 0;
        cell.clear_faults();
        if (crashes) call();
        check();
      }
    }
  }

 private:
  static mock::Options seeded(mock::Options options) {
    options.seed = 14;
    return options;
  }
};

}  // namespace st5800::test
