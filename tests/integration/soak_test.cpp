// Random operations against an in-memory model: first on a healthy cell, then from 400 threads
// under faults. ST5800_SOAK_OPERATIONS and ST5800_SOAK_SEED size and seed the second.

#include "mock-server/hive/faults.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/support/file.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/async.hpp>
#include <st5800/bulk.hpp>
#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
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
      EXPECT_GT(unsettled_[row.at("dc.identifier")]--, 0) << "an unreported copy: " << row.id();
      records.erase(row.id());
      ++twins;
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
      fields.emplace("dc.date",
                     Date{std::chrono::sys_days{1960y / 1 / 1} + std::chrono::days{below(9000)}});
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
    while (!attempt(call)) std::this_thread::sleep_for(20ms);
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

  void query() {
    const Value since = Date{std::chrono::sys_days{1960y / 1 / 1} + std::chrono::days{below(9000)}};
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
    std::string ending = "it threw nothing";
    try {
      if (below(8) == 0)
        attempt([&] { archive_.query(query, {.page_size = 1, .accept_partial = true}).next(); });
      persist([&] {
        found.clear();
        for (const Row& row : archive_.query(query, {.page_size = page_size})) {
          if (!objects_.contains(row.id()) && unsettled_[row.at("dc.identifier")] > 0) continue;
          EXPECT_TRUE(found.emplace(row.id(), row.values().back()).second);
        }
      });
    } catch (const Error& error) {
      // The mock's index is whole even while it does not say so, and every row comes first.
      if (!weather_.faulty || error.code() != ErrorCode::incomplete) throw;
      ++weather_.unvouched_queries;
      ending = error.what();
    }
    EXPECT_EQ(found, expected) << ending;
  }

  /// Left to pile up, twins would outnumber the objects and slow every query of a long soak.
  void remove_twins() {
    std::map<ObjectId, Value> found;
    try {
      attempt([&] {
        for (const Row& row : archive_.query(mine().require({"dc.identifier"}))) {
          if (!objects_.contains(row.id())) found.emplace(row.id(), row.at("dc.identifier"));
        }
      });
    } catch (const Error& error) {
      if (!weather_.faulty || error.code() != ErrorCode::incomplete) throw;
      ++weather_.unvouched_queries;
    }
    for (const auto& [id, identifier] : found) {
      EXPECT_GT(unsettled_[identifier]--, 0) << "an unreported copy: " << id;
      ++twins;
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

void audit(const mock::Cell& cell, std::list<User>& users) {
  const auto all = cell.records();
  // A twin that was left unindexed is found only after this.
  const Client archive{cell.address()};
  for (const ObjectId& id : all) archive.check_indexed(id);
  std::set<ObjectId> records{all.begin(), all.end()};
  for (User& user : users) user.audit(records);
  EXPECT_TRUE(records.empty()) << records.size() << " records that nobody was told of";
}

TEST(Model, RandomOperationsAgreeWithAnInMemoryModel) {
  for (const int cells : {1, 3}) {
    mock::Cell cell{{.cells = cells, .quirks = true, .seed = 1}};
    Weather calm;
    const Client archive{cell.address(), {.retry_for = 0s, .seed = 1}};
    AsyncClient async{archive};
    std::list<User> users;
    for (std::uint64_t seed = 1; seed <= 3; ++seed)
      users.emplace_back(cell, archive, async, seed, calm);
    for (int i = 0; i < 200; ++i) std::ranges::for_each(users, &User::step);
    audit(cell, users);
  }
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

constexpr int nodes = 8;

/// The faults that may meet any request. Those that make a client wait are rarer.
std::vector<mock::Fault> standing_faults() {
  constexpr double often = 0.01;
  constexpr double seldom = 0.005;
  return {
      {.effect = Effect::not_ready, .probability = often},
      {.effect = Effect::error, .probability = often},
      {.effect = Effect::error, .probability = often, .status = 400},
      {.effect = Effect::error, .probability = seldom, .status = 503, .retry_after = 1s},
      {.effect = Effect::error_after, .probability = often},
      {.effect = Effect::lose_reply, .probability = often},
      {.effect = Effect::foreign_reply, .probability = often},
      {.effect = Effect::foreign_reply, .probability = often, .status = 502},
      {.effect = Effect::delay, .probability = often, .delay = 50ms},
      {.effect = Effect::silence, .probability = seldom},
      {.effect = Effect::cut_reply, .probability = often, .offset = 100},
      {.effect = Effect::short_reply, .probability = often, .offset = 100},
      {.effect = Effect::fail_in_trailer, .probability = often, .offset = 100},
      {.effect = Effect::stall_reply, .probability = seldom, .offset = 100},
      {.effect = Effect::trickle_reply, .probability = seldom, .offset = 100, .delay = 100ms},
      {.effect = Effect::reset_upload, .probability = 0.03, .offset = 500},
      {.effect = Effect::close_upload, .probability = 0.03, .offset = 700},
      {.effect = Effect::flip_upload, .probability = 0.25, .offset = flipped_byte},
      {.effect = Effect::flip_reply,
       .operation = Operation::retrieve,
       .probability = 0.25,
       .offset = flipped_byte},
      {.effect = Effect::skip_index, .probability = 0.05},
      {.effect = Effect::rebuild_index, .probability = 0.05},
  };
}

/// Objects that never change: one that is fetched as ranges, and many for a bulk run to verify.
class Shelf {
 public:
  explicit Shelf(const Client& archive) : archive_{archive} {
    large_ = archive.store(Source::memory(data_));
    for (int i = 0; i < 60; ++i) {
      small_.push_back(archive.store(Source::memory(pattern(i)), {{"dc.creator", "shelf"}}).id);
    }
  }

  void keep_checking(const std::stop_token& stop) {
    do {
      for (const auto check : {&Shelf::download, &Shelf::verify}) {
        try {
          (this->*check)();
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::unavailable) << error.what();
        }
      }
    } while (!stop.stop_requested());
  }

  void clear() const {
    archive_.remove(large_.id);
    for (const ObjectId& id : small_) archive_.remove(id);
  }

  int downloads = 0;
  int runs = 0;

 private:
  void download() {
    std::string got;
    try {
      archive_.retrieve(large_, Sink::memory(got));
    } catch (const Error& error) {
      std::string flipped = data_;
      flipped[flipped_byte] ^= 1;
      if (!holds(error.what(), to_string(Sha1Hasher::of(flipped)))) throw;
      return;
    }
    EXPECT_TRUE(got == data_);
    ++downloads;
  }

  void verify() {
    const TempDir directory;
    const bulk::Verification result = bulk::verify(archive_, {.where = "dc.creator = 'shelf'",
                                                              .journal = directory / "journal",
                                                              .report = directory / "report"});
    EXPECT_EQ(result.counts.at(bulk::Verdict::corrupt), 0U);
    EXPECT_EQ(result.counts.at(bulk::Verdict::missing), 0U);
    EXPECT_TRUE(!result.whole() || result.done == small_.size()) << result.done;
    ++runs;
  }

  Client archive_;
  std::string data_ = pattern(24 << 20);
  Stored large_;
  std::vector<ObjectId> small_;
};

using Injected = std::vector<std::pair<mock::Fault, mock::FaultId>>;

/// Takes away a cell, a port and nodes in turn, until `stop`.
void cause_outages(mock::Cell& cell, std::uint64_t seed, Weather& weather, Injected& injected,
                   const std::stop_token& stop) {
  constexpr auto outage = 250ms;
  std::mt19937_64 random{seed};
  const auto any_cell = [&] { return static_cast<CellId>(1 + random() % 2); };
  const auto close_port = [&](Effect effect, CellId id) {
    const mock::Fault fault{.effect = effect, .cell = id, .duration = outage};
    injected.emplace_back(fault, cell.inject(fault));
    std::this_thread::sleep_for(outage);
  };
  const auto kill_nodes = [&] {
    for (int kills = 0; kills < 4 && !stop.stop_requested(); ++kills) {
      const auto node = static_cast<int>(random() % nodes);
      const CellId id = any_cell();
      cell.stop_node(node, id);
      std::this_thread::sleep_for(outage);
      cell.start_node(node, id);
    }
  };
  do {
    kill_nodes();
    ++weather.outages;
    close_port(Effect::vanish, 2);
    ++weather.outages;
    kill_nodes();
    close_port(Effect::refuse, any_cell());
  } while (!stop.stop_requested());
}

/// How often each kind of fault fired. Fails for any fault or kind that never did.
std::map<Effect, int> count_firings(const mock::Cell& cell, const Injected& injected) {
  std::map<Effect, int> firings;
  for (const auto& [fault, id] : injected) {
    EXPECT_GT(cell.fired(id), 0) << "fault " << id << ", " << to_string(fault.effect)
                                 << ", never fired";
    firings[fault.effect] += cell.fired(id);
  }
  for (std::size_t i = 0; i < mock::effect_names.size(); ++i) {
    EXPECT_TRUE(firings.contains(static_cast<Effect>(i)))
        << "the soak has no " << mock::effect_names[i];
  }
  return firings;
}

/// Shows that a soak of hours is moving, and whether it slows down.
class Progress {
 public:
  void count() {
    const std::uint64_t done = ++done_;
    if (done % 50'000 != 0) return;
    const auto seconds = (std::chrono::steady_clock::now() - start_) / 1s;
    std::cerr << std::to_string(done) + " operations in " + std::to_string(seconds) + " s\n";
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> done_ = 0;
};

TEST(Soak, NothingIsLostAlteredMissedOrSilentlyDuplicatedUnderFaults) {
  constexpr std::uint64_t threads = 400;
  constexpr std::uint64_t fewest = 3200;  // With fewer, the rare faults might not fire.
  const std::uint64_t operations = std::max(fewest, setting("ST5800_SOAK_OPERATIONS", fewest));
  const std::uint64_t seed = setting("ST5800_SOAK_SEED", 1);
  raise_descriptor_limit();
  const TempDir state;
  ::setenv("XDG_STATE_HOME", state.path().c_str(), 1);

  mock::Cell cell{{.nodes = nodes,
                   .cells = 2,
                   .quirks = true,
                   .threads_per_node = 20,
                   .seed = seed,
                   .node_rate = 100'000'000}};
  std::atomic<std::uint64_t> attempts_seen = 0;
  // The time to retry is generous, so that a slow machine or a sanitizer is not taken for an
  // outage.
  const Client archive{cell.address(),
                       {.nodes = nodes,
                        .retry_for = 5min,
                        .timeouts = {.stall = 2s, .commit = 2s, .query = 2s},
                        .seed = seed,
                        .on_attempt = [&](const AttemptReport& /*attempt*/) { ++attempts_seen; }}};
  archive.schema();  // A client cannot miss a cell that it has never seen.
  Weather weather{.faulty = true};
  Shelf shelf{archive};
  AsyncClient async{archive, {.at_once = 80, .queue = 10}};
  std::list<User> users;
  for (std::uint64_t i = 0; i < threads; ++i)
    users.emplace_back(cell, archive, async, seed * 1000 + i, weather);
  Injected injected;
  for (const mock::Fault& fault : standing_faults())
    injected.emplace_back(fault, cell.inject(fault));
  {
    const std::jthread outages{
        [&](const std::stop_token& stop) { cause_outages(cell, seed, weather, injected, stop); }};
    const std::jthread keeper{[&](const std::stop_token& stop) { shelf.keep_checking(stop); }};
    Progress progress;
    std::list<std::jthread> workers;
    for (User& user : users) {
      workers.emplace_back([&] {
        for (std::uint64_t i = 0; i < operations / threads; ++i) {
          user.step();
          progress.count();
        }
      });
    }
  }
  cell.clear_faults();
  weather.faulty = false;
  shelf.clear();
  audit(cell, users);
  EXPECT_EQ(attempts_seen, archive.counters().attempts);

  // It takes two flips in one call to make it fail.
  std::map<Effect, int> firings = count_firings(cell, injected);
  EXPECT_LE(2 * weather.damaged_stores, firings[Effect::flip_upload]);
  EXPECT_LE(2 * weather.damaged_retrieves, firings[Effect::flip_reply]);
  EXPECT_LE(weather.unvouched_queries, firings[Effect::rebuild_index]);

  int twins = 0;
  for (const User& user : users) twins += user.twins;
  std::cout << operations << " operations, " << archive.counters().retries << " retries, "
            << weather.damaged_stores + weather.damaged_retrieves
            << " calls that met two flipped bytes, " << weather.calls_in_outages
            << " that met a vanished cell, " << weather.unvouched_queries
            << " queries that were not vouched for, " << twins << " twins that were warned of, "
            << shelf.downloads << " large downloads, " << shelf.runs << " runs of verify\nfaults:";
  for (const auto& [effect, count] : firings) std::cout << ' ' << to_string(effect) << ' ' << count;
  std::cout << '\n';
}

}  // namespace
}  // namespace st5800::test::soak_test
