#include "sdk/bulk/copy/copy_map.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {

CopyMap::CopyMap(FieldMap given, const std::vector<Field>& source, std::string_view whose,
                 const Schema& target, const std::string& usual_path)
    : fields{std::move(given)},
      without_items{take_without_items(fields)},
      keeps_links{keeps_items(target) && !without_items} {
  const auto may_hold_paths = [](const Field& field) {
    return is_text(field.type) && field.queryable && !st5800::fields::is_automatic(field.name);
  };
  const auto find = [&](const std::string& name) {
    return std::ranges::find(source, name, &Field::name);
  };

  // No field can take the place of another that is copied, so such an entry names the path field.
  const auto entry = fields.find("file.path");
  const bool has_usual = find(usual_path) != source.end();
  const bool is_named = entry != fields.end() && entry->second != usual_path &&
                        (!has_usual || (find(entry->second) != source.end() &&
                                        mapped(fields, entry->second) == entry->second));
  if (is_named) {
    source_path = fields.extract(entry).mapped();
    if (!source_path.empty() &&
        (find(source_path) == source.end() || !may_hold_paths(*find(source_path)))) {
      refuse(Remedy::path_field, "{} fields have no queryable text called {}", whose, source_path);
    }
  } else if (has_usual) {
    source_path = usual_path;
  } else {
    for (const Field& field : source) {
      if (mapped(fields, field.name) == "file.path") source_path = field.name;
    }
  }
  may_have_other_paths = !is_named && std::ranges::any_of(source, [&](const Field& field) {
    return field.name != source_path && may_hold_paths(field);
  });
  if (!source_path.empty()) target_path = mapped(fields, source_path);
  check_schemas(source, whose, target, fields);
}

}  // namespace st5800::bulk
