#include <st5800/view.hpp>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <cmath>

namespace st5800 {
namespace {

bool is_unfit_for_name(int byte) { return byte == '/' || byte == 0x7f || (byte > 0 && byte < ' '); }

/// The byte that `text` starts with an escape of, if it is one that as_name() writes.
std::optional<char> leading_escape(std::string_view text) {
  if (text.size() < 3 || text.front() != '%') return std::nullopt;
  const int byte = detail::parse_number<std::uint8_t>(text.substr(1, 2), 16).value_or(0);
  if (!is_unfit_for_name(byte) && byte != '%' && byte != '.') return std::nullopt;
  return static_cast<char>(byte);
}

std::string as_name(std::string_view text) {
  const bool is_dots = text == "." || text == "..";
  std::string name;
  for (; !text.empty(); text.remove_prefix(1)) {
    const bool must_escape = is_dots || is_unfit_for_name(text.front()) || leading_escape(text);
    name += must_escape ? fmt::format("%{:02X}", int{text.front()}) : std::string{text.front()};
  }
  return name;
}

/// Rows lose the blanks at the end of their text, and a cell compares text without them.
std::string shown(const Value& value) {
  std::string text = to_string(value);
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

/// Throws invalid_argument if the field cannot have it. Another client may have stored an infinity.
Value value_of(const Field& field, std::string_view text) {
  return field.type == Type::real ? Value::parse(field.type, text) : field.fit(text);
}

/// No query can name an infinity.
bool can_be_asked_for(const Value& value) {
  const auto* const real = value.get_if<double>();
  return real == nullptr || std::isfinite(*real);
}

/// What the field of the first part of a name may hold, if `next` follows it in `text`. With
/// `backwards`, the same for the last part.
std::vector<Value> outer_values(const Field& field, const View::Part* next, std::string_view text,
                                bool backwards) {
  std::vector<Value> values;
  for (std::size_t size = next != nullptr ? 0 : text.size(); size <= text.size(); ++size) {
    const std::string_view own = text.substr(backwards ? text.size() - size : 0, size);
    const std::string_view rest = text.substr(backwards ? 0 : size, text.size() - size);
    if (next != nullptr &&
        !(backwards ? rest.ends_with(next->text) : rest.starts_with(next->text))) {
      continue;
    }
    try {
      values.push_back(value_of(field, own));
    } catch (const Error&) {
      continue;  // No record has it.
    }
  }
  return values;
}

}  // namespace

std::string View::text_of(std::string_view spelt) {
  std::string text;
  while (!spelt.empty()) {
    const std::optional<char> escaped = leading_escape(spelt);
    text += escaped.value_or(spelt.front());
    spelt.remove_prefix(escaped ? 3 : 1);
  }
  return text;
}

std::vector<std::string> View::fields() const {
  std::vector<std::string> names;
  names.reserve(levels.size() + file_name.size());
  for (const Field& level : levels) names.push_back(level.name);
  for (const Part& part : file_name) {
    if (part.field) names.push_back(part.field->name);
  }
  return names;
}

View::Location View::locate(const Metadata& record) const {
  const auto has = [&](const Field& field) { return record.contains(field.name); };
  const auto first_lacking = std::ranges::find_if_not(levels, has);
  if (leaves_only && first_lacking != levels.end()) return {};

  Location location;
  for (const Field& level : std::span{levels.begin(), first_lacking}) {
    const std::string text = shown(record.at(level.name));
    if (text.empty()) return location;
    location.folders.push_back(as_name(text));
  }
  if (std::any_of(first_lacking, levels.end(), has)) return location;

  std::string text;
  for (const Part& part : file_name) {
    if (part.field && !has(*part.field)) return location;
    text += part.field ? shown(record.at(part.field->name)) : part.text;
  }
  location.file = as_name(text);
  return location;
}

Metadata View::values_of_folders(std::span<const std::string> names) const {
  if (names.size() > levels.size()) {
    detail::refuse("the view {} has only {} levels of folders", name, levels.size());
  }
  Metadata values;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Value value = value_of(levels[i], text_of(names[i]));
    if (shown(value).empty()) detail::refuse("an empty {} makes no folder", levels[i].name);
    if (values.emplace(levels[i].name, value).first->second == value) continue;
    detail::refuse("the folders give {} two values", levels[i].name);
  }
  return values;
}

std::optional<std::vector<std::string>> View::folder_names(std::span<const std::string> names) const
    try {
  const Metadata values = values_of_folders(names);
  std::vector<std::string> spelt;
  for (const Field& level : std::span{levels}.first(names.size())) {
    spelt.push_back(as_name(shown(values.at(level.name))));
  }
  return spelt;
} catch (const Error&) {
  return std::nullopt;
}

Metadata View::values_of_file(std::string_view file) const {
  const auto misfit = [&] {
    std::string pattern;
    for (const Part& part : file_name) {
      pattern += part.field ? fmt::format("${{{}}}", part.field->name) : part.text;
    }
    detail::refuse("the name {} does not fit {}", detail::quote(file), pattern);
  };
  const std::string text = text_of(file);
  std::string_view rest = text;
  Metadata values;
  for (auto part = file_name.begin(); part != file_name.end(); ++part) {
    const auto next = part + 1;
    if (rest.empty() || !rest.starts_with(part->text)) misfit();
    std::size_t size = part->text.size();
    if (const std::optional<Field>& field = part->field) {
      size = next == file_name.end() ? rest.size() : rest.find(next->text);
      if (size == std::string_view::npos || (next != file_name.end() && next->field)) misfit();
      const Value value = field->fit(rest.substr(0, size));
      if (values.emplace(field->name, value).first->second != value) misfit();
    }
    rest.remove_prefix(size);
  }
  if (!rest.empty()) misfit();
  return values;
}

std::optional<Condition> View::candidates(std::span<const std::string> folders,
                                          std::optional<std::string_view> file) const {
  if (!folder_names(folders)) return std::nullopt;
  Condition test = field(st5800::fields::object_id).is_not_null();
  for (const auto& [field_name, value] : values_of_folders(folders)) {
    if (can_be_asked_for(value)) test = test && field(field_name) == value;
  }
  if (!file) return test;

  // A name can be divided in many ways, so only its first and last field are narrowed.
  const std::string text = text_of(*file);
  const auto is_field = [](const Part& part) { return part.field.has_value(); };
  const auto narrow = [&](auto part, auto end, bool backwards) {
    std::string_view rest = text;
    for (; part != end && !is_field(*part); ++part) {
      if (part->text.size() > rest.size()) return false;
      rest = rest.substr(backwards ? 0 : part->text.size(), rest.size() - part->text.size());
    }
    if (part == end) return true;
    const Field& outer = part->field.value();
    std::vector<Value> possible =
        outer_values(outer, part + 1 != end ? &part[1] : nullptr, rest, backwards);
    if (possible.empty()) return false;
    if (std::ranges::all_of(possible, can_be_asked_for))
      test = test && field(outer.name).in(std::move(possible));
    return true;
  };
  const bool has_several = std::ranges::count_if(file_name, is_field) > 1;
  const bool may_match = narrow(file_name.begin(), file_name.end(), false) &&
                         (!has_several || narrow(file_name.rbegin(), file_name.rend(), true));
  return may_match ? std::optional{test} : std::nullopt;
}

}  // namespace st5800
