#pragma once

#include "examples/cli/command.hpp"

#include <span>
#include <string>
#include <vector>

namespace st5800::cli {

/// Runs the one of `commands` that `words` name, or prints the help or version that they ask for.
/// `tool` describes the program itself. Its flags may stand before or after the command.
Exit dispatch(const Command& tool, std::span<const Command> commands,
              std::vector<std::string> words);

}  // namespace st5800::cli
