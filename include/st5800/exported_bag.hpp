#pragma once

/// Reads back what export_bag() wrote, with no cell. Link st5800::bulk.

#include <st5800/bulk.hpp>
#include <st5800/export.hpp>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace st5800::bulk {

/// The records and data of a bag, by their OIDs. It leaves out the records that the bag's own
/// withdrawals cover. Thread-safe, and its memory does not grow with the bag.
class ST5800_API ExportedBag {
 public:
  /// Reads the bag's manifests and records. Throws invalid_argument if it is no bag from
  /// export_bag(), and `integrity` if a tag file is damaged. `options.on_failure` gets each reason
  /// for a shortfall.
  explicit ExportedBag(const std::filesystem::path& path, const RunOptions& options = {});
  ~ExportedBag();

  /// How far its export could be trusted. It has a `shortfall` if that was incomplete, or if files
  /// have been added or removed since.
  Coverage coverage() const;
  /// Of the hive that it came from.
  Schema schema() const;

  /// In order of OID. Withdrawals are records too.
  void each(const std::function<void(const SystemRecord&)>& visit) const;
  /// It has a `document` only if its fields cannot be read.
  std::optional<RawRecord> find(const ObjectId& id) const;

  /// Gives `write` a record's data in pieces. Throws `integrity`, perhaps after the last piece,
  /// unless it matches the record and every manifest. Throws not_found.
  void retrieve(const ObjectId& id, const std::function<void(std::string_view)>& write) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace st5800::bulk
