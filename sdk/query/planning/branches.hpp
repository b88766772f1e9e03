#pragma once

#include <optional>

#include "sdk/query/tree.hpp"

/// A cell joins the tables of all the fields that a request mentions, so `a = 1 OR b = 2` can miss
/// an object that has no `b`. A client cannot see the tables. It is sure only that a request finds
/// each of its matches that has every field mentioned.
///
/// Choosing one link of each OR gives a way to meet a condition, and an object that meets it so has
/// the fields of the tests on that way. A branch is a part of the condition that holds all the ways
/// with one set of fields, and mentions no other field. So every match is found by some branch.
namespace st5800::detail::query {

/// A branch of `tree` for each different set of fields, none larger than the tree. The tree is
/// normalised for Join::none. Fields that are `given`, and system fields, divide nothing, since
/// every wanted object has them. Nothing, past max_query_requests or max_branching_steps.
std::optional<Nodes> branches_of(const NodePtr& tree, const Names& given);

}  // namespace st5800::detail::query
