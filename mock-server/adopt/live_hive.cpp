#include "mock-server/adopt/old_hive.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::mock {
namespace {

Query record_with(const ObjectId& id) { return Query{"system.object_id = ?", {id}}; }

class LiveHive final : public OldHive {
 public:
  explicit LiveHive(const Client& client) : client_{client} { bulk::remember_original(client_); }

  std::string name() const override { return "the live hive"; }
  bool is_live() const override { return true; }
  Schema schema() const override { return client_.schema(); }

  bulk::Coverage list(const std::function<void(const SystemRecord&)>& visit) override {
    bulk::Coverage coverage{.began = client_.date()};
    Results rows = client_.query(
        Query{}.select({std::string{fields::object_size}, std::string{fields::object_hash},
                        std::string{fields::object_ctime}}),
        {.accept_partial = true});
    for (const Row& row : rows) {
      SystemRecord record{row.id(),
                          static_cast<std::uint64_t>(row.get<std::int64_t>(fields::object_size))};
      const auto& hash = row.get<Bytes>(fields::object_hash);
      std::copy_n(hash.begin(), std::min(hash.size(), record.sha1.size()), record.sha1.begin());
      record.created += std::chrono::milliseconds{row.get<std::int64_t>(fields::object_ctime)};
      visit(record);
    }
    coverage.integrity_time = rows.integrity_time();
    coverage.cells = rows.cells();
    coverage.shortfall = rows.shortfall();
    return coverage;
  }

  std::string shortfall_without(const std::set<CellId>& cells) const override {
    client_.expect_cells(cells);
    const std::set<CellId> missing = client_.missing_cells();
    if (missing.empty()) return "";
    return fmt::format(
        "the hive no longer lists cell {}, from which records were adopted; bring it "
        "back, or pass --gone-cell",
        fmt::join(missing, " or "));
  }

  // A record has no digest, so only a second reading can show that it was damaged on the way.
  std::optional<NewRecord> find(const ObjectId& id) const override try {
    const RawRecord raw = client_.retrieve_raw_metadata(id);
    const RawRecord again = client_.retrieve_raw_metadata(id);
    if (raw.system != again.system || raw.document != again.document) {
      throw Error{ErrorCode::integrity, "two readings of its record differ"};
    }
    return NewRecord{.fields = raw.fields ? *raw.fields : indexed_fields(id),
                     .document = raw.document,
                     .adopted = raw.system};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found) return std::nullopt;
    throw;
  }

  void read(const SystemRecord& record, const Write& write) const override {
    client_.retrieve(record, Sink::callback(write));
  }

  void check(const ObjectId& id) const override {
    client_.query(record_with(id), {.accept_partial = true}).next();
  }

 private:
  /// So that the queries that found a record whose document cannot be read still do.
  Metadata indexed_fields(const ObjectId& id) const {
    const Schema schema = client_.schema();
    Metadata found;
    for (const Field& field : schema.fields()) {
      if (!field.queryable || fields::is_system(field.name)) continue;
      for (const Row& row :
           client_.query(record_with(id).require({field.name}), {.accept_partial = true})) {
        found.emplace(field.name, row.at(field.name));
      }
    }
    return found;
  }

  const Client client_;
};

}  // namespace

std::unique_ptr<OldHive> live_hive(const Client& client) {
  return std::make_unique<LiveHive>(client);
}

}  // namespace st5800::mock
