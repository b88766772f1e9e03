#pragma once

// The records that were deleted from this machine on purpose. They are noted in the state
// directory, since a command that deletes does not know which catalogues there are.

#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <functional>
#include <string>

namespace st5800::bulk {

/// A step of a delete, by the character that stands for it in the file.
enum class Removal : char { tried = '?', done = '+', not_done = '-' };

/// Returns why it could not, or nothing. Thread-safe.
std::string note_removal(const ObjectId& id, Removal step = Removal::done);
void each_removal_note(const std::function<void(const ObjectId&, Removal, Timestamp)>& visit);

}  // namespace st5800::bulk
