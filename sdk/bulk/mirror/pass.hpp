#pragma once

#include "sdk/bulk/journal/journal.hpp"

#include <st5800/bulk.hpp>

#include <filesystem>
#include <optional>

namespace st5800::bulk {

/// What the passes of one mirror share. The first opens the journal, and it stays locked.
struct MirrorJournal {
  std::filesystem::path path;
  std::optional<Journal> journal;
  std::optional<std::int64_t> section;
};

enum class Pass {
  whole,  ///< Sees that every record has its copy, and tells of each.
  retry,  ///< Copies what is new, and what failed before.
  only_new,
};

Summary mirror_pass(const Client& source, const Client& target, const MirrorOptions& options,
                    Pass pass, MirrorJournal& shared);

}  // namespace st5800::bulk
