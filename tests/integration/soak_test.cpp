// Random operations against an in-memory model: first on a healthy cell, then from 400 threads
// under faults. ST5800_SOAK_OPERATIONS and ST5800_SOAK_SEED size and seed the second.

#include "support/file.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <list>
#include <map>
#include <random>
#include <set>
#include <thread>

namespace st5800::test::soak_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

// Bytes are flipped only here, and no range covers it, since a range has no digest to check.
constexpr std::uint64_t flipped_byte = 3000;

/// One user's objects, told from those of others by `dc.creator`, and what the cell should hold.
class User {
 public:
  User(Client archive, std::uint64_t seed, bool faulty)
      : archive_{std::move(archive)}, name_{std::to_string(seed)}, random_{seed}, faulty_{faulty} {}

  void step() {
    try {
      const std::uint64_t choice = objects_.empty() ? 0 : below(20);
      if (choice < 6) return store();
      if (choice < 8) return annotate();
      if (choice < 12) return retrieve(pick());
      if (choice < 14) return retrieve_range();
      if (choice < 17) return query();
      remove();
    } catch (const Error& error) {
      // Two flips in one call are final. Nothing else may fail.
      EXPECT_TRUE(faulty_ && error.code() == ErrorCode::integrity) << error.what();
      ++failures;
    }
  }

  /// Checks every object, and takes its record and each reported twin out of `records`.
  void audit(std::set<ObjectId>& records) {
    for (const auto& [id, object] : objects_) {
      retrieve(id);
      EXPECT_EQ(records.erase(id), 1U);
    }
    for (const Row& row : archive_.query(mine().require({"dc.identifier"}))) {
      if (objects_.contains(row.id())) continue;
      EXPECT_GT(unsettled_[row.at("dc.identifier")]--, 0) << "an unreported copy: " << row.id();
      records.erase(row.id());
      ++twins;
    }
  }

  int failures = 0;
  int twins = 0;

 private:
  struct Object {
    std::uint64_t data_seed;
    Metadata fields;
  };

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  ObjectId pick() {
    return std::next(objects_.begin(), static_cast<std::ptrdiff_t>(below(objects_.size())))->first;
  }

  static std::string data_of(std::uint64_t seed) {
    const std::size_t size = seed % 16 == 0 ? seed % 200'000 : seed % 5000;
    return size == 0 ? "" : std::to_string(seed) + pattern(size);
  }

  Metadata new_fields() {
    Metadata fields{{"dc.creator", name_}, {"dc.identifier", std::to_string(random_())}};
    if (below(3) != 0) fields.emplace("dc.title", std::string{"蜂 '%\\"}.append(below(4), 'x'));
    if (below(3) != 0)
      fields.emplace("dc.date",
                     Date{std::chrono::sys_days{1960y / 1 / 1} + std::chrono::days{below(9000)}});
    if (below(3) != 0) fields.emplace("filesystem.uid", static_cast<std::int64_t>(random_()));
    if (below(3) != 0)
      fields.emplace("file.mtime", Timestamp{std::chrono::milliseconds{below(1ULL << 40)}});
    return fields;
  }

  void remember(const Stored& stored, Object object) {
    unsettled_[object.fields.at("dc.identifier")] =
        stored.unsettled_attempts + static_cast<int>(stored.possible_duplicates.size());
    while (!stored.indexed && archive_.check_indexed(stored.id) == IndexState::not_indexed) {
    }
    EXPECT_TRUE(objects_.emplace(stored.id, std::move(object)).second);
  }

  void store() {
    const Object object{random_(), new_fields()};
    try {
      remember(archive_.store(Source::memory(data_of(object.data_seed)), object.fields), object);
    } catch (const Error& error) {
      if (error.detail().may_have_stored) {
        unsettled_[object.fields.at("dc.identifier")] = error.detail().attempts;
      }
      throw;
    }
  }

  void annotate() {
    const ObjectId id = pick();
    const Object object{objects_.at(id).data_seed, new_fields()};
    remember(archive_.store_metadata(id, object.fields), object);
  }

  void retrieve(const ObjectId& id) {
    Record record = archive_.retrieve_metadata(id);
    record.fields.erase(std::string{fields::store_id});
    EXPECT_EQ(record.fields, objects_.at(id).fields);
    std::string data;
    archive_.retrieve(record.system, Sink::memory(data));
    EXPECT_TRUE(data == data_of(objects_.at(id).data_seed)) << id;
  }

  void retrieve_range() {
    const ObjectId id = pick();
    const std::string whole = data_of(objects_.at(id).data_seed);
    const std::uint64_t first = below(flipped_byte / 2);
    const std::uint64_t count = 1 + below(flipped_byte / 2);
    std::string data;
    archive_.retrieve(id, Sink::memory(data), {.range = {first, first + count - 1}});
    EXPECT_TRUE(data == whole.substr(std::min(first, whole.size()), count)) << id;
  }

  Query mine() const { return field("dc.creator") == name_; }

  void query() {
    const Value since = Date{std::chrono::sys_days{1960y / 1 / 1} + std::chrono::days{below(9000)}};
    std::map<ObjectId, std::optional<Value>> expected;
    for (const auto& [id, object] : objects_) {
      const Record record{.fields = object.fields};
      const Value* date = record.find("dc.date");
      const Value* uid = record.find("filesystem.uid");
      if (date && *date >= since) expected[id] = uid ? std::optional{*uid} : std::nullopt;
    }
    const auto query = Query{field("dc.creator") == name_ && field("dc.date") >= since}
                           .require({"dc.identifier"})
                           .select({"filesystem.uid"});
    std::map<ObjectId, std::optional<Value>> found;
    for (const Row& row : archive_.query(query, {.page_size = 1 + below(40)})) {
      if (!objects_.contains(row.id()) && unsettled_[row.at("dc.identifier")] > 0) continue;
      EXPECT_TRUE(found.emplace(row.id(), row.values().back()).second);
    }
    EXPECT_EQ(found, expected);
  }

  void remove() {
    const ObjectId id = pick();
    archive_.remove(id);
    objects_.erase(id);
    EXPECT_ERROR(not_found, "", archive_.retrieve_metadata(id));
  }

  Client archive_;
  std::string name_;
  std::mt19937_64 random_;
  bool faulty_;
  std::map<ObjectId, Object> objects_;
  std::map<Value, int> unsettled_;  // By dc.identifier: how many twins the client warned of.
};

void audit(const mock::Cell& cell, std::list<User>& users) {
  const auto all = cell.records();
  std::set<ObjectId> records{all.begin(), all.end()};
  for (User& user : users) user.audit(records);
  EXPECT_TRUE(records.empty()) << records.size() << " records that nobody was told of";
}

TEST(Model, RandomOperationsAgreeWithAnInMemoryModel) {
  for (const int cells : {1, 3}) {
    const mock::Cell cell{{.cells = cells, .quirks = true}};
    const Client archive{cell.address(), {.retry_for = 0s, .seed = 1}};
    std::list<User> users;
    for (std::uint64_t seed = 1; seed <= 3; ++seed) users.emplace_back(archive, seed, false);
    for (int i = 0; i < 200; ++i) std::ranges::for_each(users, &User::step);
    audit(cell, users);
  }
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

std::vector<mock::FaultId> inject_faults(mock::Cell& cell) {
  std::vector<mock::FaultId> faults;
  const auto add = [&](Effect effect, double probability, std::uint64_t offset = 0,
                       std::optional<Operation> operation = {}, int status = 500) {
    faults.push_back(cell.inject({.effect = effect,
                                  .operation = operation,
                                  .probability = probability,
                                  .offset = offset,
                                  .status = status}));
  };
  for (const Effect effect :
       {Effect::not_ready, Effect::error, Effect::error_after, Effect::lose_reply}) {
    add(effect, 0.01);
  }
  add(Effect::error, 0.01, 0, {}, 400);
  for (const Effect effect : {Effect::cut_reply, Effect::short_reply, Effect::fail_in_trailer}) {
    add(effect, 0.01, 100);
  }
  add(Effect::reset_upload, 0.03, 500);
  add(Effect::close_upload, 0.03, 700);
  add(Effect::flip_upload, 0.03, 900);
  add(Effect::flip_reply, 0.08, flipped_byte, Operation::retrieve);
  add(Effect::skip_index, 0.03, 0, Operation::check_indexed);
  return faults;
}

TEST(Soak, NothingIsLostAlteredMissedOrSilentlyDuplicatedUnderFaults) {
  constexpr std::uint64_t threads = 400;
  const std::uint64_t operations = setting("ST5800_SOAK_OPERATIONS", 3200);
  const std::uint64_t seed = setting("ST5800_SOAK_SEED", 1);
  support::raise_descriptor_limit();

  mock::Cell cell{{.nodes = 8, .cells = 2, .quirks = true, .threads_per_node = 20, .seed = seed}};
  // Generous, so that a slow machine or a sanitizer is not taken for an outage.
  const Client archive{cell.address(), {.nodes = 8, .retry_for = 5min, .seed = seed}};
  std::list<User> users;
  for (std::uint64_t i = 0; i < threads; ++i) users.emplace_back(archive, seed * 1000 + i, true);
  const auto faults = inject_faults(cell);
  int kills = 0;
  {
    const std::jthread killer{[&](const std::stop_token& stop) {
      for (std::mt19937_64 random{seed}; !stop.stop_requested(); ++kills) {
        const auto node = static_cast<int>(random() % 8);
        const auto id = static_cast<CellId>(1 + random() % 2);
        cell.stop_node(node, id);
        Clock::steady()->sleep_for(250ms, stop);
        cell.start_node(node, id);
      }
    }};
    std::list<std::jthread> workers;
    for (User& user : users) {
      workers.emplace_back([&] {
        for (std::uint64_t i = 0; i < operations / threads; ++i) user.step();
      });
    }
  }
  int fired = 0;
  for (const auto fault : faults) fired += cell.fired(fault);
  EXPECT_GT(fired, static_cast<int>(operations / 20));
  cell.clear_faults();
  audit(cell, users);

  int failures = 0;
  int twins = 0;
  for (const User& user : users) {
    failures += user.failures;
    twins += user.twins;
  }
  std::cout << operations << " operations, " << fired << " faults, " << kills << " node kills, "
            << archive.counters().retries << " retries, " << failures
            << " calls that met two flipped bytes, " << twins << " twins that were warned of\n";
}

}  // namespace
}  // namespace st5800::test::soak_test
