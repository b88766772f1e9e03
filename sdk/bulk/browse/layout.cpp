#include "sdk/bulk/browse/layout.hpp"

#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/unicode.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

bool is_plain(char byte) { return byte >= ' ' && byte <= '~' && byte != '%'; }

/// For LIKE: it matches any spelling of the path, such as `/a//b` for `a/b`, and maybe more.
std::string pattern_for(const Wanted& wanted, std::string_view ending, const Field& field) {
  constexpr std::size_t longest = 200;  // Of a longer path, the end tells enough.
  std::string path;
  for (const std::string& folder : wanted.folders) path += folder + "/%";
  path.append(wanted.file.value_or("")).append(ending);

  const UChar32 highest = wanted.loosely ? '~' : field.type == Type::latin1 ? 0xff : 0xfffd;
  std::vector<std::string> characters{"%"};
  const std::string text = wanted.loosely ? normalised(path) : path;
  detail::for_each_character(text, [&](UChar32 character, std::string_view bytes) {
    const bool is_any = character < ' ' || character > highest || character == '%';
    if (!is_any || characters.back() != "%") characters.emplace_back(is_any ? "%" : bytes);
  });
  std::string pattern = "%";
  const std::size_t kept = std::min({characters.size() - 1, longest, field.length - 1});
  for (const std::string& character : std::span{characters}.last(kept)) pattern += character;
  return pattern;
}

}  // namespace

bool Wanted::matches(std::string_view asked, std::string_view name) const {
  return asked == name || (loosely && normalised(asked) == normalised(path_from_cell(name))) ||
         (loosely && normalised(asked) == normalised(path_from_cell(name, Type::latin1)));
}

bool Wanted::covers(const View::Location& location) const {
  if (location.folders.size() < folders.size()) return false;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    if (!matches(folders[i], location.folders[i])) return false;
  }
  if (!file) return true;
  return location.folders.size() == folders.size() && location.file &&
         matches(*file, *location.file);
}

Layout::Layout(const FileTree& tree, const Schema& schema)
    : view_{tree.view},
      schema_{schema},
      file_fields_{schema, tree.fields},
      path_field_{queryable_path(schema, tree.fields)} {
  for (const std::string& name : view_ ? view_->fields() : Names{}) {
    const Field* const field = schema.find(name);
    if (field != nullptr && field->queryable) continue;
    refuse("the view {} needs the field {}, which {}", view_->name, name,
           field == nullptr ? "this cell does not have" : "is not queryable");
  }
}

bool Layout::hides(std::string_view usual_name) const {
  const Field* const field = schema_.find(file_fields_.name_of(usual_name));
  return field != nullptr && !field->queryable;
}

void Layout::require_names() const {
  if (view_ || !path_field_.empty()) return;
  throw Error{ErrorCode::invalid_argument,
              "the cell has no file.path that a query can find; name its field for paths",
              {.remedies = {Remedy::fields, Remedy::view}}};
}

std::string Layout::local_name(std::string_view name) const {
  return view_ ? std::string{name} : path_from_cell(name, schema_.at(path_field_).type);
}

std::optional<Wanted> Layout::reading(std::string_view path, bool as_folder, bool loosely) const {
  if (loosely && (view_ || std::ranges::all_of(path, is_plain))) return std::nullopt;
  Wanted wanted{.folders = names_in(path), .loosely = loosely};
  if (!as_folder) {
    if (wanted.folders.empty() || path.ends_with('/')) return std::nullopt;
    wanted.file = wanted.folders.back();
    wanted.folders.pop_back();
  }
  const auto folders = view_ ? view_->folder_names(wanted.folders) : wanted.folders;
  if (!folders) return std::nullopt;
  wanted.folders = *folders;
  return wanted;
}

std::optional<Condition> Layout::candidates(const Wanted& wanted) const {
  if (view_) {
    std::optional<Condition> named = view_->candidates(wanted.folders, wanted.file);
    const auto id =
        ObjectId::from_bytes(detail::from_hex(wanted.file.value_or("")).value_or(Bytes{}));
    if (!id) return named;
    const Condition nameless = field(fields::object_id) == *id;
    return named ? *named || nameless : nameless;
  }
  if (wanted.is_top()) return field(fields::object_id).is_not_null();
  if (path_field_.empty()) return std::nullopt;
  const auto like = [&](std::string_view ending) {
    return field(path_field_).like(pattern_for(wanted, ending, schema_.at(path_field_)));
  };
  return wanted.file ? like("") || like("/%") : like("");
}

bool Layout::has_files_at(std::size_t depth) const {
  return !view_ || !view_->leaves_only || depth == view_->levels.size();
}

Query Layout::with_columns(const Query& query, const Wanted& wanted, bool files) const {
  Names names =
      path_field_.empty() || (view_ && keeps_items(schema_)) ? Names{} : Names{path_field_};
  const bool names_the_rest = !view_ && wanted.is_top();
  for (const std::string_view usual : {"file.mtime", names_the_rest ? "file.name" : ""}) {
    const Field* const field = schema_.find(file_fields_.name_of(usual));
    if (files && field != nullptr && field->queryable) names.push_back(field->name);
  }
  if (!view_) return query.select(names);

  Names levels = view_->fields();
  if (files) names.insert(names.end(), levels.begin(), levels.end());
  levels.resize(view_->levels.size());
  const bool counts_the_rest = files && wanted.is_top();
  return (view_->leaves_only && !counts_the_rest ? query.require(levels) : query).select(names);
}

View::Location Layout::locate(const Record& row) const {
  if (view_) {
    View::Location location = view_->locate(row.fields);
    if (location.file == "") location.file = to_string(row.system.id);
    return location;
  }
  const Value* const path = row.find(path_field_);
  View::Location location{path != nullptr ? names_in(to_string(*path)) : Names{}};
  if (location.folders.empty()) return location;
  location.file = location.folders.back();
  location.folders.pop_back();
  return location;
}

}  // namespace st5800::bulk
