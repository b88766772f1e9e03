#pragma once

#include "mock-server/adopt/survey.hpp"
#include "mock-server/store/storage.hpp"

namespace st5800::mock {

struct AdoptOptions {
  std::vector<std::string> schema_files{};  ///< Their texts.
  int jobs = 16;
  Restore restore{};
  bool remove_deleted = false;  ///< Delete what the old hive has deleted since it was adopted.
};

/// How the two hives compare at the end, in records.
struct Comparison {
  std::uint64_t same = 0;
  std::uint64_t deleted = 0;  ///< The new hive has deleted or withdrawn them.
  std::uint64_t own = 0;      ///< They were stored in the new hive.
  std::uint64_t failed = 0;   ///< They could not be adopted, or they differ.
  std::uint64_t newer = 0;    ///< The old hive has gained them during the run.
  std::uint64_t gone = 0;     ///< The old hive has deleted them, and the new one has not.
  OldHive::Listing listing{};

  bool is_whole() const { return failed + newer + gone == 0 && listing.shortfall.empty(); }
};

struct Adopted {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;  ///< Shared data counts once.
  std::uint64_t removed = 0;
  Comparison comparison{};
};

/// Gives `storage` each record of `old` that it lacks, with its OID, and then compares the two. It
/// goes on past a record that fails, and throws if either side stays down. If it is cut off, the
/// new hive's index vouches for nothing until a later call ends, or until give_up_adopting().
Adopted adopt(OldHive& old, Storage& storage, const AdoptOptions& options,
              const Reporter& reporter);

void give_up_adopting(Storage& storage);

}  // namespace st5800::mock
