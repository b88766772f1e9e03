#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema.hpp>

#include <optional>

#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

/// A bound tree rewritten to match the same rows of the same join, in the form that is sent:
///
/// - NOT stands only directly over LIKE, BETWEEN or IN. Above those an unknown is as good as false,
///   so that parts can be dropped or moved to another request.
/// - Equalities on one field are one IN, and inequalities one NOT IN, with each value once.
/// - With a `cell`, comparisons with the OIDs of other cells are decided.
/// - For Join::none, a test holds only for objects that have all of its fields. `a IN (b, c)` and
///   `a NOT BETWEEN b AND c` can hold without `c`, so they become ORs of comparisons.
///
/// An empty chain, which is a constant, can only be the whole result. Fields may be lost, so for
/// Join::cell the caller must restore the join. Throws invalid_argument for what a live cell gets
/// wrong.
NodePtr normalise(const NodePtr& tree, const Schema& schema, Join join, std::optional<CellId> cell);

/// Fields that every match of a normalised tree has.
Names fields_needed(const Node& tree);

}  // namespace st5800::detail::query
