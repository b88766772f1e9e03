#pragma once

#include "mock-server/cluster/cluster_storage.hpp"

namespace st5800::mock {

struct RebuildOptions {
  int jobs = 16;
  /// Gets each record that is damaged or lost, on any thread but one at a time.
  std::function<void(std::string_view)> on_failure;
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;
};

struct Rebuilt {
  std::uint64_t records = 0;  ///< That the database now has.
  std::uint64_t added = 0;
  std::uint64_t removed = 0;  ///< They were deleted after the database was backed up.
  std::uint64_t failed = 0;
  std::uint64_t strays = 0;  ///< Objects that belong to no record. They are left alone.
};

/// Brings a database that is empty, old or half rebuilt into step with its bucket, which it only
/// reads. Nodes answer with a passing fault until it has ended.
Rebuilt rebuild(const ClusterStorage::Places& places, const RebuildOptions& options);

}  // namespace st5800::mock
