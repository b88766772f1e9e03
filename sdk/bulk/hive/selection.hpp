#pragma once

#include <st5800/query.hpp>

#include <optional>
#include <string>

namespace st5800::bulk {

/// Which objects a run is for, in the form that bags, reports and journals keep.
struct Selection {
  std::string where{};    ///< Empty for every object.
  std::string details{};  ///< In JSON, what a Query has beyond that text. Empty if none was given.
};

/// Refuses to have both.
Selection selection_of(const std::string& where, const std::optional<Query>& query);

Query to_query(const Selection& selection);

/// Whether they are the same query, whichever way each was given.
bool is_same(const Selection& left, const Selection& right);

/// For a message: such as "every object", or "the objects where ...".
std::string in_words(const Selection& selection);

}  // namespace st5800::bulk
