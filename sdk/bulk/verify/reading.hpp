#pragma once

#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/verify/findings.hpp"

namespace st5800::bulk {

/// The check of one object, with the records that it rests on.
struct Reading : Check {
  std::optional<Catalogued> known{};
  std::optional<AnyRecord> baseline{};  ///< Its entry. Unset if that is damaged, too.
  std::optional<AnyRecord> record{};    ///< As the cell has it. Unset until it is read.
  std::string variant{};                ///< As in Fixity.
};

/// Reads objects back, and holds them to their records and their baselines. Thread-safe.
class ObjectReader {
 public:
  /// It computes `more` besides SHA-1 and SHA-256.
  ObjectReader(const Client& archive, const FileFields& fields, Algorithms more, Context context);

  /// Fills in what a record tells of its object, and the baseline of what is expected.
  void describe(Reading& check, const AnyRecord& record) const;

  /// Fills in `check` as far as it gets, and throws unless the object is good. The data of one that
  /// `is_earlier` is not read.
  void read(Reading& check, const Progress& progress) const;

 private:
  void read_data(Reading& check, const Progress& progress) const;
  bool read_end(SystemRecord system, std::uint64_t first,
                const std::function<void(std::string_view)>& write) const;
  void compare_digests(const Reading& check) const;

  const Client& archive_;
  const FileFields& fields_;
  Algorithms algorithms_;
  Context context_;
};

/// The same for the same record.
std::string variant_of(const AnyRecord& record);

}  // namespace st5800::bulk
