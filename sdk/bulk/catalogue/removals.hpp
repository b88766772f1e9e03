#pragma once

// The records that were deleted from this machine on purpose. They are noted in the state
// directory, since a command that deletes does not know which catalogues there are.

#include <st5800/object_id.hpp>

#include <functional>
#include <string>

namespace st5800::bulk {

/// Notes that a record is to be deleted, or with `change` -1 takes one such note back. Returns why
/// it could not, or nothing. Thread-safe.
std::string note_removal(const ObjectId& id, int change = 1);

/// A record was deleted on purpose if its changes add up to more than 0.
void each_removal_note(const std::function<void(const ObjectId&, int change)>& visit);

}  // namespace st5800::bulk
