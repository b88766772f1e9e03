#pragma once

// A user who makes random calls, and checks each answer against a model in memory.

#include "sdk/support/digest.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/async.hpp>
#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <map>
#include <random>
#include <set>
#include <thread>

namespace st5800::test::soak_test {

// Bytes are flipped only here. Few objects are as long, so an integrity error that has some other
// cause is soon seen on a shorter one. No range covers it, since a range has no digest to check.
constexpr std::uint64_t flipped_byte = 4500;

/// What users know of the faults, and the errors that they have put down to them.
struct Weather {
  bool faulty = false;
  std::atomic<int> outages = 0;  ///< Odd while a cell has vanished.

  std::atomic<int> damaged_stores = 0;
  std::atomic<int> damaged_retrieves = 0;
  std::atomic<int> unvouched_queries = 0;
  std::atomic<int> calls_in_outages = 0;
};

/// One user's objects, told from those of others by `dc.creator`, and what the cell should hold.
class User {
 public:
  User(mock::Cell& cell, const Client& archive, AsyncClient& async, std::uint64_t seed,
       Weather& weather)
      : cell_{cell},
        archive_{archive},
        async_{async},
        name_{std::to_string(seed)},
        random_{seed},
        weather_{weather} {}

  void step() {
    try {
      if (++steps_ % 100 == 0) remove_twins();
      const std::uint64_t choice = objects_.empty() ? 0 : below(21);
      // With no end to a user's objects, each query of a long soak would take longer than the last.
      if (choice < 8 && objects_.size() >= most_objects) return remove(pick());
      if (choice < 6) return store();
      if (choice < 8) return annotate();
      if (choice < 12) return retrieve(pick());
      if (choice < 14) return retrieve_range();
      if (choice < 17) return query();
      if (choice < 20) return remove(pick());
      retrieve_decayed();
    } catch (const Error& error) {
      ADD_FAILURE() << "no fault explains " << to_string(error.code()) << ": " << error.what();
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
      count_twin(row.id(), row.at("dc.identifier"));
      records.erase(row.id());
    }
  }

  int twins = 0;

 private:
  static constexpr std::size_t most_objects = 12;

  struct Object {
    std::uint64_t data_seed;
    Metadata fields;
  };

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  /// One call in four goes through the queue that all users share, by future or by callback.
  template <typename Work>
  auto either_way(Work work) {
    if (below(4) != 0) return work(archive_, Context{});
    const auto future = async_.submit(work);
    if (below(2) == 0) {
      const auto called = std::make_shared<std::promise<void>>();
      future.then([called](const auto& /*same*/) { called->set_value(); });
      called->get_future().wait();
      EXPECT_TRUE(future.ready());
    }
    return future.get();
  }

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
      fields.emplace("dc.date", Date{std::chrono::sys_days{std::chrono::year{1960} / 1 / 1} +
                                     std::chrono::days{below(9000)}});
    if (below(3) != 0) fields.emplace("filesystem.uid", static_cast<std::int64_t>(random_()));
    if (below(3) != 0)
      fields.emplace("file.mtime", Timestamp{std::chrono::milliseconds{below(1ULL << 40)}});
    return fields;
  }

  /// False if `call` failed in the way that a vanished cell makes it, while one was away.
  bool attempt(const std::function<void()>& call) {
    const int outages = weather_.outages;
    try {
      call();
      return true;
    } catch (const Error& error) {
      const bool met_outage = outages % 2 == 1 || outages != weather_.outages;
      const ErrorCode code = error.code();
      if (!met_outage || (code != ErrorCode::unavailable && code != ErrorCode::incomplete &&
                          code != ErrorCode::outcome_unknown)) {
        throw;
      }
      ++weather_.calls_in_outages;
      return false;
    }
  }

  void persist(const std::function<void()>& call) {
    while (!attempt(call)) std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }

  /// Adds an object to the model if `call` stores it, and notes the twins that it warns of.
  void add(const Object& object, const std::function<Stored()>& call) {
    int& unsettled = unsettled_[object.fields.at("dc.identifier")];
    Stored stored;
    const bool done = attempt([&] {
      try {
        stored = call();
      } catch (const Error& error) {
        if (error.detail().may_have_stored) unsettled = error.detail().attempts;
        throw;
      }
    });
    if (!done) return;
    unsettled = stored.unsettled_attempts + static_cast<int>(stored.possible_duplicates.size());
    EXPECT_TRUE(objects_.emplace(stored.id, object).second);
    while (!stored.indexed) {
      persist(
          [&] { stored.indexed = archive_.check_indexed(stored.id) != IndexState::not_indexed; });
    }
  }

  void store() {
    const Object object{random_(), new_fields()};
    const std::string data = data_of(object.data_seed);
    try {
      add(object, [&] {
        return either_way([&](const Client& client, const Context& context) {
          return client.store(Source::memory(data), object.fields, {.context = context});
        });
      });
    } catch (const Error& error) {
      if (!weather_.faulty || error.code() != ErrorCode::integrity || data.size() <= flipped_byte)
        throw;
      ++weather_.damaged_stores;
    }
  }

  void annotate() {
    const ObjectId id = pick();
    const Object object{objects_.at(id).data_seed, new_fields()};
    add(object, [&] { return archive_.store_metadata(id, object.fields); });
  }

  /// Whether `error` reports just the data that a flip would have made of `data`.
  bool is_from_flip(const Error& error, std::string data) const {
    if (!weather_.faulty || error.code() != ErrorCode::integrity || data.size() <= flipped_byte)
      return false;
    data[flipped_byte] ^= 1;
    return std::string_view{error.what()}.find(to_string(Sha1Hasher::of(data))) !=
           std::string_view::npos;
  }

  std::string fetch(const auto& object, const RetrieveOptions& options = {}) {
    std::string data;
    persist([&] {
      data.clear();
      either_way([&](const Client& client, const Context& /*context*/) {
        client.retrieve(object, Sink::memory(data), options);
      });
    });
    return data;
  }

  void retrieve(const ObjectId& id) {
    Record record;
    persist([&] { record = archive_.retrieve_metadata(id); });
    record.fields.erase(std::string{fields::store_id});
    EXPECT_EQ(record.fields, objects_.at(id).fields);
    const std::string whole = data_of(objects_.at(id).data_seed);
    try {
      EXPECT_TRUE(fetch(record.system) == whole) << id;
    } catch (const Error& error) {
      if (!is_from_flip(error, whole)) throw;
      ++weather_.damaged_retrieves;
    }
  }

  void retrieve_range() {
    const ObjectId id = pick();
    const std::string whole = data_of(objects_.at(id).data_seed);
    const std::uint64_t first = below(flipped_byte / 2);
    const std::uint64_t count = 1 + below(flipped_byte / 2);
    const std::string data = fetch(id, {.range = {first, first + count - 1}});
    EXPECT_TRUE(data == whole.substr(std::min(first, whole.size()), count)) << id;
  }

  void retrieve_decayed() {
    const ObjectId id = pick();
    if (data_of(objects_.at(id).data_seed).empty()) return;
    cell_.corrupt(id);
    EXPECT_ERROR(integrity, "SHA-1", fetch(id));
    cell_.corrupt(id);  // This mends it.
  }

  Query mine() const { return field("dc.creator") == name_; }

  /// Tells how `queries` ended. The mock's index is whole even while it does not say so, and every
  /// row comes first.
  std::string allow_unvouched(const std::function<void()>& queries) {
    try {
      queries();
      return "it threw nothing";
    } catch (const Error& error) {
      if (!weather_.faulty || error.code() != ErrorCode::incomplete) throw;
      ++weather_.unvouched_queries;
      return error.what();
    }
  }

  void query() {
    const Value since = Date{std::chrono::sys_days{std::chrono::year{1960} / 1 / 1} +
                             std::chrono::days{below(9000)}};
    std::map<ObjectId, std::optional<Value>> expected;
    for (const auto& [id, object] : objects_) {
      const Record record{.fields = object.fields};
      const Value* date = record.find("dc.date");
      const Value* uid = record.find("filesystem.uid");
      if (date && *date >= since) expected[id] = uid ? std::optional{*uid} : std::nullopt;
    }
    // Sometimes with two branches, the second of which adds no row.
    Condition wanted = field("dc.date") >= since;
    if (below(8) == 0) wanted = wanted || field("dc.title") == "none";
    const auto query = Query{field("dc.creator") == name_ && wanted}
                           .require({"dc.identifier"})
                           .select({"filesystem.uid"});
    std::map<ObjectId, std::optional<Value>> found;
    const std::size_t page_size = 1 + below(2 * most_objects);
    const std::string ending = allow_unvouched([&] {
      if (below(8) == 0)
        attempt([&] { archive_.query(query, {.page_size = 1, .accept_partial = true}).next(); });
      persist([&] {
        found.clear();
        for (const Row& row : archive_.query(query, {.page_size = page_size})) {
          if (!objects_.contains(row.id()) && unsettled_[row.at("dc.identifier")] > 0) continue;
          EXPECT_TRUE(found.emplace(row.id(), row.values().back()).second);
        }
      });
    });
    EXPECT_EQ(found, expected) << ending;
  }

  void count_twin(const ObjectId& id, const Value& identifier) {
    EXPECT_GT(unsettled_[identifier]--, 0) << "an unreported copy: " << id;
    ++twins;
  }

  /// Left to pile up, twins would outnumber the objects and slow every query of a long soak.
  void remove_twins() {
    std::map<ObjectId, Value> found;
    allow_unvouched([&] {
      attempt([&] {
        for (const Row& row : archive_.query(mine().require({"dc.identifier"}))) {
          if (!objects_.contains(row.id())) found.emplace(row.id(), row.at("dc.identifier"));
        }
      });
    });
    for (const auto& [id, identifier] : found) {
      count_twin(id, identifier);
      remove(id);
    }
  }

  void remove(const ObjectId& id) {
    int calls = 0;
    try {
      persist([&] {
        ++calls;
        either_way(
            [&](const Client& client, const Context& context) { client.remove(id, context); });
      });
    } catch (const Error& error) {
      // A call that failed may have done the work.
      if (calls == 1 || error.code() != ErrorCode::not_found) throw;
    }
    objects_.erase(id);
    EXPECT_ERROR(not_found, "", persist([&] { archive_.retrieve_metadata(id); }));
  }

  mock::Cell& cell_;
  Client archive_;
  AsyncClient& async_;
  std::string name_;
  std::mt19937_64 random_;
  std::uint64_t steps_ = 0;
  Weather& weather_;
  std::map<ObjectId, Object> objects_;
  std::map<Value, int> unsettled_;  // By dc.identifier: how many twins the client warned of.
};

inline void audit(const mock::Cell& cell, std::list<User>& users) {
  const auto all = cell.records();
  // A twin that was left unindexed is found only after this.
  const Client archive{cell.address()};
  for (const ObjectId& id : all) archive.check_indexed(id);
  std::set<ObjectId> records{all.begin(), all.end()};
  for (User& user : users) user.audit(records);
  EXPECT_TRUE(records.empty()) << records.size() << " records that nobody was told of";
}

}  // namespace st5800::test::soak_test
