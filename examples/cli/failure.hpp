#pragma once

#include <st5800/coverage.hpp>

#include "sdk/support/errors.hpp"

namespace st5800::cli {

/// The tool's exit codes.
enum class Exit {
  done = 0,
  failed = 1,
  usage = 2,  ///< Bad usage or input; nothing was changed.
  not_found = 3,
  unavailable = 4,
  corrupt = 5,
  partial = 6,  ///< Some items failed, or the cell's index was incomplete.
};

/// Says on standard error what went wrong and what to type, and returns the exit code for it.
Exit report(const Error& error);

/// Says only what to type. Each hint is given once, however many items fail in the same way.
void advise(const std::set<Remedy>& remedies);

/// Says on standard error how far a list falls short, if it does.
void note_coverage(const bulk::Coverage& coverage);

using detail::refuse;

}  // namespace st5800::cli
