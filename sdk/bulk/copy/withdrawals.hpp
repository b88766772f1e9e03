#pragma once

#include "sdk/bulk/copy/copy_plan.hpp"
#include "sdk/bulk/copy/originals.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {

/// A stage of `run`, in which the target gets each withdrawal of the source. What it holds of
/// such an item is then no longer current, and is reported, or deleted if `options` say so.
void carry_withdrawals(Originals& source, const Client& target, const CopyPlan& plan,
                       const CopyMap& map, const CopyOptions& options, Run& run);

}  // namespace st5800::bulk
