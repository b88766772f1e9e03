#pragma once

#include <st5800/bulk.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// The cell's name for the field `name`. Empty if it is left out.
std::string mapped(const FieldMap& map, std::string_view name);

/// `fields` under the cell's names, without those that the cell or the SDK fills in.
Metadata mapped(const FieldMap& map, const Metadata& fields);

/// Takes `{"st5800.*", ""}` out of `map`, and says whether it was there.
bool take_without_items(FieldMap& map);

/// For a message: "no field map", or such as "the field map dc.*=, file.path=doc.where".
std::string in_words(const FieldMap& map);

FieldMap parse_field_map(std::string_view json);
/// Reads the text that bags and journals of format 1 have in its place.
FieldMap parse_old_field_map(std::string_view text);

/// The same for the same data, names and values, whatever the cell or the SDK has filled in.
std::string essence_of(const Sha1& data, const Metadata& fields);
std::string essence_of(const Record& record);

/// Throws `integrity` if a sheet's row has a `file.sha256`, by that name or the cell's, that is
/// anything but `sha256`.
void check_digest(const Metadata& row, const FieldMap& map, std::string_view sha256);

/// Refuses unless each of `source` can be copied to `target` without loss. A shorter field is
/// accepted if `map` names it. `whose` is such as "the bag's".
void check_schemas(const std::vector<Field>& source, std::string_view whose, const Schema& target,
                   const FieldMap& map);

/// Whether a file's time is in the years that a cell has. A disk or a program may give any number.
bool is_possible(Timestamp mtime);
/// For a file with another. It follows the file's name.
constexpr std::string_view impossible_mtime_notice =
    "is stored without its time of last change, which is not in the years 1 to 9999";

/// The fields that describe a file, as one cell names and types them.
class FileFields {
 public:
  /// Refuses a `map` that leads to no field, or to one of the wrong type.
  FileFields(const Schema& schema, FieldMap map);

  const FieldMap& map() const noexcept { return map_; }

  /// Refuses unless the cell has each field that is not left out.
  void require_all() const;

  /// The cell's field for such as `file.path`. Empty if it has none that fits.
  std::string name_of(std::string_view usual_name) const;

  /// `sha256` is in hex. The name is cut to fit its field, if the path is stored too. A time that
  /// is not possible is left out.
  Metadata describe(std::string_view path, Timestamp mtime, std::string_view sha256) const;

  Metadata without_mtime(Metadata fields) const;

  /// These are empty if `fields` does not tell.
  std::string path(const Metadata& fields) const;
  std::string name(const Metadata& fields) const;
  std::optional<Timestamp> mtime(const Metadata& fields) const;
  std::string sha256(const Metadata& fields) const;

 private:
  const Field* field(std::string_view usual_name) const;
  const Value* find(const Metadata& fields, std::string_view usual_name) const;
  std::string unescaped(const Metadata& fields, std::string_view usual_name) const;

  Schema schema_;
  FieldMap map_;
};

}  // namespace st5800::bulk
