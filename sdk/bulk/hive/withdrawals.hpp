#pragma once

#include "sdk/bulk/items/holdings.hpp"

#include <set>
#include <string>

namespace st5800::bulk {

/// The withdrawals of a hive or a bag, to be found by the records that they cover.
class Withdrawals {
 public:
  explicit Withdrawals(std::string path_field = "file.path") : held_{std::move(path_field), ""} {}

  /// Adds all that a hive has. Returns why it may have more, or nothing if the list is whole.
  std::string read(const Client& client, const Schema& schema, const Context& context);
  /// Passes over a record that is no withdrawal.
  void add(const Record& record);

  bool has(const ObjectId& id) const { return held_.get(id).has_value(); }
  std::set<ObjectId> with_origin(const ObjectId& origin) const;
  /// Those that are of the record's item, or that list the record, its origin or its first version.
  std::set<ObjectId> naming(const Record& record) const;
  /// With those that list its data at its path.
  std::set<ObjectId> covering(const Record& record) const;
  /// Only those of its item, which alone keep a record of the hive from being current.
  std::set<ObjectId> of_item(const Record& record) const;

 private:
  Holdings held_;
  bool empty_ = true;
};

}  // namespace st5800::bulk
