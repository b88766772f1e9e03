#pragma once

// A command, and what the flags that every command takes give it.

#include <st5800/client.hpp>

#include "examples/cli/failure.hpp"
#include "examples/cli/output/printer.hpp"
#include "sdk/support/command_line/flags.hpp"

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::cli {

using detail::Flag;
using detail::FlagSet;
using detail::Occurs;

/// To add a command, define an object of a class derived from this, in a file under commands/.
class Command : public FlagSet {
 public:
  /// The help lists commands by `rank`, which is higher for `schema check` than for `schema`.
  Command(int rank, std::string name, std::string summary, std::vector<std::string> examples);

  /// Returns how it went, or throws Error.
  virtual Exit run() const = 0;
};

/// Runs the command that `words` name, or prints the help or version that they ask for.
Exit dispatch(std::vector<std::string> words);

Format output_format();

bool cell_is_given();
/// A client of the cell that the user gave. It says on standard error when it retries.
Client connect();
/// The same for a command that is given OIDs: it knows the cells that this machine has seen, so
/// that the object of a vanished one is not taken for deleted.
Client connect_for_objects();
/// A client of another cell, by its address or profile.
Client connect_to(std::string_view cell);
/// The byte limit that connect() would have, even if no cell is given.
std::size_t configured_byte_limit();

/// bulk::remember_cells(), with a note if it cannot. Returns the missing cells.
std::set<CellId> keep_track_of_cells(const Client& client, const Context& context);

}  // namespace st5800::cli
