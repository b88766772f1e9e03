#pragma once

#include "mock-server/adopt/survey.hpp"
#include "mock-server/store/storage.hpp"

namespace st5800::mock {

struct AdoptOptions {
  std::vector<SchemaFile> schema_files{};
  int jobs = 16;
  Restore restore{};
  bool remove_withdrawn = false;  ///< Delete what the old hive has withdrawn since it was adopted.
  std::optional<Timestamp> until{};  ///< As in bulk::MirrorOptions.
};

/// How the two hives compare at the end, in records.
struct Comparison {
  std::uint64_t same = 0;
  std::uint64_t deleted = 0;    ///< The new hive has deleted or withdrawn them.
  std::uint64_t own = 0;        ///< They were stored in the new hive.
  std::uint64_t failed = 0;     ///< They could not be adopted, or they differ.
  std::uint64_t newer = 0;      ///< The old hive has gained them during the run.
  std::uint64_t gone = 0;       ///< They were adopted, and the old hive does not have them.
  std::uint64_t withdrawn = 0;  ///< The new hive still has them, though their item is withdrawn.
  bulk::Coverage listing{};

  bool is_whole() const {
    return failed + newer + gone + withdrawn == 0 && listing.shortfall.empty();
  }
};

struct Adopted {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;  ///< Shared data counts once.
  std::uint64_t removed = 0;
  Comparison comparison{};
};

/// Gives `storage` each record of `old` that it lacks, with its OID, and then compares the two. It
/// goes on past a record that fails, and throws if either side stays down. If it is cut off, the
/// new hive's index vouches for nothing until a later call ends.
Adopted adopt(OldHive& old, Storage& storage, const AdoptOptions& options,
              const Reporter& reporter);

}  // namespace st5800::mock
