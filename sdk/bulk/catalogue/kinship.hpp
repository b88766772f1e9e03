#pragma once

// Which catalogue is which hive's.

#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/hive/hive_memory.hpp"
#include "sdk/bulk/run/run.hpp"

#include <filesystem>
#include <optional>

namespace st5800::bulk {

/// A catalogue that is known to be for a hive.
class HiveCatalogue : public Catalogue {
 public:
  /// With no `path` it is the hive's own in the state directory. It is made if there is none.
  /// Refuses one of another hive. `hive` is told of the cells that the catalogue knows.
  HiveCatalogue(const std::filesystem::path& path, const Client& archive, HiveMemory& hive,
                Run& run);

  /// Whether the hive has none of the records that the catalogue knew it by, so that all may have
  /// moved or be lost.
  bool is_estranged() const noexcept { return is_estranged_; }

  /// A failure for the run, if the catalogue is new since another hive has taken over an address.
  /// That is told by creation times, which a wrong clock can fake.
  std::optional<Error> displacement() const;

  /// Call it once the hive is listed.
  void remember(const KnownHive& hive);
  /// Call it if the catalogue now has all that a list with this coverage had.
  void note_whole(const Coverage& coverage);
  /// Catalogue::finish(), for a run that has reported any displacement().
  void end_run();

 private:
  struct Choice {
    std::filesystem::path path{};
    std::filesystem::path displaced{};
    bool is_same = false;  // The search has shown the hive to have its records.
  };

  static Choice choose(const std::filesystem::path& given, const Client& archive,
                       const HiveMemory& hive, const Context& context);
  HiveCatalogue(const Choice& choice, const Client& archive, HiveMemory& hive, Run& run);

  std::string address_;
  bool is_estranged_ = false;
};

}  // namespace st5800::bulk
