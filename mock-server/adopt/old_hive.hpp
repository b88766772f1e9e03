#pragma once

#include <st5800/client.hpp>
#include <st5800/coverage.hpp>

#include "mock-server/store/archive.hpp"

#include <functional>
#include <memory>
#include <set>

namespace st5800::mock {

/// What a long command tells its user on the way. Any thread may call these.
struct Reporter {
  std::function<void(std::string_view)> failure;
  std::function<void(std::string_view)> notice;
  std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)> progress;
};

/// Where records are adopted from. Thread-safe, but for list().
class OldHive {
 public:
  using Write = std::function<void(std::string_view)>;

  virtual ~OldHive() = default;

  /// It stays the same if the address changes.
  virtual std::string name() const = 0;
  /// Whether it is a hive itself, and so has every record that has not been deleted.
  virtual bool is_live() const = 0;
  virtual Schema schema() const = 0;

  virtual bulk::Coverage list(const std::function<void(const SystemRecord&)>& visit) = 0;
  /// Says why it is a shortfall that these cells, which it once had, were not listed. Empty if not.
  virtual std::string shortfall_without(const std::set<CellId>& cells) const = 0;

  /// Its `adopted` is set. Nothing if there is no such record.
  virtual std::optional<NewRecord> find(const ObjectId& id) const = 0;

  /// Throws, perhaps after the last write, unless the data matches every digest that it has.
  virtual void read(const SystemRecord& record, const Write& write) const = 0;
  /// Throws unless the cell of this record answers.
  virtual void check(const ObjectId& id) const = 0;
};

std::unique_ptr<OldHive> live_hive(const Client& client);
std::unique_ptr<OldHive> bag_of_hive(const std::filesystem::path& path, const Reporter& reporter);

}  // namespace st5800::mock
