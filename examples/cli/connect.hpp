#pragma once

#include <st5800/client.hpp>

#include "examples/cli/command.hpp"

#include <string_view>
#include <vector>

namespace st5800::cli {

/// The global flags that the functions below read.
std::vector<Parameter> connection_flags();

/// A client of the cell that the user gave. It says on standard error when it retries.
Client connect(const Arguments& arguments);
/// The same for a command that is given OIDs: it knows the cells that this machine has seen, so
/// that the object of a vanished one is not taken for deleted.
Client connect_for_objects(const Arguments& arguments);
/// bulk::remember_cells(), with a note if it cannot. Returns the missing cells.
std::set<CellId> keep_track_of_cells(const Client& client, const Context& context);
/// A client of another cell.
Client connect(const Arguments& arguments, std::string_view address);

}  // namespace st5800::cli
