#pragma once

#include "sdk/bulk/run/database.hpp"

#include <st5800/items.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// Finds where a cell and a bag have the same records, but disagree on which of them are current.
class Currency {
 public:
  Currency();

  /// A record that both have. `id` is the cell's, and `content` is the same for equal records.
  void add(std::string_view id, std::string_view content, std::string_view path,
           const Place& in_bag, const Place& in_cell);

  /// Visits each record that is current on one side, with the one that the other has in its place.
  /// Of two that have changed places, only the bag's current one is visited.
  void each_dispute(const std::function<void(const std::string& id, const std::string& rival,
                                             bool is_current_in_bag)>& visit) const;

 private:
  Database database_;
  Statement add_;
};

}  // namespace st5800::bulk
