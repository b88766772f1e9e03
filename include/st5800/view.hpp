#pragma once

#include <st5800/condition.hpp>
#include <st5800/export.hpp>
#include <st5800/record.hpp>
#include <st5800/schema.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

/// A schema's `fsView`, which lays records out by their fields: `Rush/Signals/Analog.mp3`. A cell
/// does not tell its views, so they come from SchemaDesign::view(). See docs/views.md.
///
/// A name is to_string() of its values. What no file's name can hold is escaped: `%2F` for a slash,
/// `%0A` and the like for control characters, `%2E` for the dots of `.` and `..`, and `%25` for a
/// `%` that would look like one of those.
struct ST5800_API View {
  /// A field's value, or else literal text.
  struct Part {
    std::optional<Field> field{};
    std::string text{};
  };

  std::string name{};
  std::vector<Field> levels{};  ///< The field of each level of folders, top first.
  std::vector<Part> file_name{};
  bool read_only = false;
  bool leaves_only = true;       ///< Only the lowest folders have files.
  bool file_attributes = false;  ///< Files take their type and mode from `filesystem.*`.

  /// A name without its escapes, to be shown to people.
  static std::string text_of(std::string_view spelt);

  /// The fields of `levels`, and then those of `file_name`.
  std::vector<std::string> fields() const;

  /// What the view shows of one record.
  struct Location {
    std::vector<std::string> folders{};
    std::optional<std::string> file{};  ///< Unset if it shows only the folders. It may be empty.
  };
  Location locate(const Metadata& record) const;

  /// The values that the names of folders stand for, top first. Throws invalid_argument if there
  /// are more names than levels, or one is not a value of its field.
  Metadata values_of_folders(std::span<const std::string> names) const;
  /// The same folders as locate() spells them: `1982` for `01982`. Nothing where that would throw.
  std::optional<std::vector<std::string>> folder_names(std::span<const std::string> names) const;
  /// The values that a new file's name stands for. Each field ends where the text that follows it
  /// is first found. Throws invalid_argument if the name does not fit.
  Metadata values_of_file(std::string_view file) const;

  /// A test that every record in or below these folders passes. If `file` is given, it is enough
  /// that those with that name pass. Nothing if there can be none. Check matches with locate().
  std::optional<Condition> candidates(std::span<const std::string> folders,
                                      std::optional<std::string_view> file = {}) const;
};

}  // namespace st5800
