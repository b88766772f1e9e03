#pragma once

// One file of a bag's payload. `name` is within the bag. Each call is thread-safe.

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/folder.hpp"

#include <st5800/client.hpp>

#include <optional>
#include <string>

namespace st5800::bulk {

/// The digests of the file, if it is there and is the object's data.
std::optional<Sums> examine(const Folder& bag, const std::string& name, const SystemRecord& system,
                            const Context& context);

/// An object's data, fetched into a draft.
struct Download {
  /// The draft is in `staging`, and `sums` has the `algorithms`.
  Download(const Client& archive, const SystemRecord& system, const Folder& staging,
           const Algorithms& algorithms, const RetrieveOptions& options);
  /// The draft is beside `target`.
  Download(const Client& archive, const SystemRecord& system, const std::filesystem::path& target,
           const RetrieveOptions& options);

  detail::DraftFile draft;
  Sums sums;
};

/// A file system that cannot hold the time is no failure, since the record has it.
void set_mtime(const File& file, Timestamp mtime);

}  // namespace st5800::bulk
