#include "mock-server/cluster/collector.hpp"

#include "mock-server/cluster/rows.hpp"

#include <fmt/ranges.h>

namespace st5800::mock {
namespace {

// A store that holds the integrity time back is given up sooner than a long upload, which should
// outlast a restart of the database.
constexpr int committing_lease_ms = 5'000;
constexpr int uploading_lease_ms = 60'000;
/// How long garbage is left to whoever has begun on it.
constexpr int turn_ms = 30'000;
/// Garbage is swept again after this, for a write that was still on its way to the bucket.
constexpr int second_sweep_ms = 600'000;
constexpr int sweep_size = 16;

Error given_up() {
  return {ErrorCode::unavailable,
          "a store was given up, for a rebuild or since its node did not renew it in time"};
}

struct Garbage {
  std::int64_t token;
  FileName name;
  bool thorough;
  bool tombstone;
  bool swept;
  bool record_is_kept;
  bool data_is_kept;
};

// Records go before their data, so that a rebuild never finds one without it.
void remove_from(Bucket& bucket, const Garbage& garbage) {
  const FileName& name = garbage.name;
  if (name.record && !garbage.record_is_kept) {
    if (garbage.tombstone && !garbage.swept)
      bucket.put(tombstone_key({*name.record, name.nonce}), "");
    bucket.remove(file_key(name));
  }
  if (garbage.data_is_kept) return;
  if (garbage.thorough) {
    bucket.remove(file_key({name.data}));
    bucket.drop_parts(data_key(name.data));
  }
  bucket.remove(data_key(name.data));
}

}  // namespace

void Collector::Intent::insert(SqlSession& session) {
  token_ = random_token();
  {
    const std::scoped_lock lock{collector_.mutex_};
    collector_.intents_.insert(token_);
  }
  session.run("INSERT INTO pending VALUES ($1, $2, $3, NULL, 0, NULL, now_ms())",
              {token_, name_.data.cell(), name_.data});
}

void Collector::Intent::begin() {
  const auto session = collector_.database_.lease();
  insert(*session);
  session->commit();
}

Timestamp Collector::Intent::name_record(const FileName& name, std::optional<Timestamp> since) {
  name_ = name;
  const auto session = collector_.database_.lease();
  session->begin();
  if (token_ == 0) insert(*session);
  session->run(
      "UPDATE pending SET record = $1, nonce = $2, since = coalesce($3, now_ms()), "
      "renewed = now_ms() WHERE token = $4",
      {name.record, name.nonce, since, token_});
  session->put_off_commit();
  // A search that could not yet see the row has vouched for no time as late as this one.
  const auto time = session->find("SELECT now_ms() FROM pending WHERE token = $1", {token_},
                                  [](const SqlRow& row) { return row.time(0); });
  if (!time) throw given_up();
  return *time;
}

void Collector::Intent::fulfil(SqlSession& session) const {
  // A rebuild may have listed the bucket before this store wrote to it.
  if (!session.number(
          "DELETE FROM pending USING archive WHERE token = $1 AND NOT rebuilding RETURNING 1",
          {token_})) {
    throw given_up();
  }
}

void Collector::Intent::end() {
  collector_.changed_ = true;
  const std::scoped_lock lock{collector_.mutex_};
  collector_.intents_.erase(std::exchange(token_, 0));
}

Collector::Intent::~Intent() try {
  if (token_ == 0) return;
  const std::int64_t token = token_;
  end();
  const auto session = collector_.database_.lease();
  // If the store's commit is still under way, this waits for its outcome.
  session->run("DELETE FROM pending WHERE token = $1", {token});
  // Another node may have swept before this one wrote, so there is a new row in any case.
  note_failed_store(*session, name_, true);
  session->commit();
} catch (const std::exception&) {
  return;  // The row is no longer renewed, so it will be given up.
}

void Collector::renew_intents(SqlSession& session) {
  std::unique_lock lock{mutex_};
  if (intents_.empty()) return;
  const std::string tokens = fmt::format("{{{}}}", fmt::join(intents_, ","));
  lock.unlock();
  session.run(
      "UPDATE pending SET renewed = now_ms() WHERE token IN (SELECT token FROM pending "
      "WHERE token = ANY (to_text($1)::bigint[]) FOR UPDATE SKIP LOCKED)",
      {tokens});
}

void Collector::give_up(SqlSession& session, Which which) {
  session.run(R"(
    WITH gone AS (DELETE FROM pending WHERE token IN (
        SELECT token FROM pending
        WHERE $1 = 1 OR renewed < now_ms() - CASE WHEN since IS NULL THEN $2 ELSE $3 END
        FOR UPDATE SKIP LOCKED) RETURNING *)
    INSERT INTO garbage SELECT token, data, record, nonce, true, false, false, 0 FROM gone)",
              {which == Which::all ? 1 : 0, uploading_lease_ms, committing_lease_ms});
}

void Collector::note_delete(SqlSession& session, const FileName& name, bool is_bare_data) {
  session.run("INSERT INTO garbage VALUES ($1, $2, $3, $4, $5 = 1, true, false, now_ms() + $6)",
              {random_token(), name.data, name.record, name.nonce, is_bare_data ? 1 : 0, turn_ms});
}

void Collector::note_deletes(SqlSession& session, std::string_view source,
                             const Parameters& parameters) {
  session.run(fmt::format(R"(
    WITH dead AS ({})
    INSERT INTO garbage
    SELECT (random() * 9e18)::bigint, data, record, nonce, false, true, false, 0 FROM dead)",
                          source),
              parameters);
}

void Collector::note_failed_store(SqlSession& session, const FileName& name, bool thorough) {
  session.run("INSERT INTO garbage VALUES ($1, $2, $3, $4, $5 = 1, false, false, 0)",
              {random_token(), name.data, name.record, name.nonce, thorough ? 1 : 0});
}

void Collector::finish_delete(const ObjectId& id) {
  collect("SELECT * FROM garbage WHERE coalesce(record, data) = $1 AND NOT swept", {id});
}

bool Collector::sweep() {
  return collect(R"(
    UPDATE garbage SET due = now_ms() + $1 WHERE token IN (
      SELECT token FROM garbage WHERE due <= now_ms() ORDER BY due LIMIT $2 FOR UPDATE SKIP LOCKED)
    RETURNING *)",
                 {turn_ms, sweep_size}) == sweep_size;
}

/// `source` gives rows of `garbage`. Returns how many.
std::size_t Collector::collect(const std::string& source, const Parameters& parameters) {
  std::vector<Garbage> found;
  database_.lease()->run(
      fmt::format(R"(
    WITH g AS ({})
    SELECT token, data, record, nonce, thorough, tombstone, swept,
      EXISTS (SELECT FROM records WHERE id = g.record AND nonce = g.nonce),
      EXISTS (SELECT FROM data WHERE id = g.data)
    FROM g)",
                  source),
      parameters, [&](const SqlRow& row) {
        const auto is = [&](int column) { return row.integer(column) != 0; };
        FileName name{.data = row.id(1), .nonce = row.integer(3)};
        if (!row.is_null(2)) name.record = row.id(2);
        found.push_back({row.integer(0), name, is(4), is(5), is(6), is(7), is(8)});
      });
  for (const Garbage& garbage : found) {
    if (garbage.tombstone && !garbage.swept) changed_ = true;
    remove_from(bucket_, garbage);
    const auto session = database_.lease();
    if (garbage.swept) {
      session->run("DELETE FROM garbage WHERE token = $1", {garbage.token});
    } else {
      session->run("UPDATE garbage SET swept = true, due = now_ms() + $1 WHERE token = $2",
                   {second_sweep_ms, garbage.token});
    }
    session->commit();
  }
  return found.size();
}

}  // namespace st5800::mock
