#pragma once

#include <cstddef>

#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

/// What a condition takes of each thing that a request has a limit on.
struct Load {
  std::size_t bytes = 0;  ///< Of values.
  std::size_t text = 0;   ///< Bytes of text.
  std::size_t values = 0;
  std::size_t ors = 0;

  bool within(const Load& room) const {
    return bytes <= room.bytes && text <= room.text && values <= room.values && ors <= room.ors;
  }
  friend bool operator==(const Load&, const Load&) = default;
};

Load operator+(const Load& left, const Load& right);
/// No part falls below zero.
Load operator-(const Load& left, const Load& right);

/// Of a bound tree, as it prints.
Load load_of(const Node& tree);

struct Division {
  /// Their union matches what the whole does, given the same join. Empty if `least` is not within
  /// the room, or if there would be more than max_query_requests.
  Nodes pieces;
  Load least;  ///< The smallest room that the tree can be divided into.
};

/// Divides the OR chains and IN lists of a normalised tree until each piece is within `room`.
Division divide(const NodePtr& tree, const Load& room);

}  // namespace st5800::detail::query
