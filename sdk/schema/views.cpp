// The <fsViews> section of a schema file, and the indexes that views and fields ask for.

#include "sdk/schema/draft.hpp"
#include "sdk/schema/element.hpp"
#include "sdk/support/text.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace st5800::detail {
namespace {

using Definition = SchemaDraft::View::Definition;

constexpr std::size_t max_index_columns = 15;

std::string optional_text(const SchemaElement& element, std::string_view attribute) {
  const std::string* text = element.find(attribute);
  return text == nullptr ? "" : *text;
}

/// Adds the field that `name` means in the view, and returns its full name.
const std::string& use_field(SchemaDraft& draft, Definition& view, const SchemaElement& element,
                             std::string_view name) {
  const SchemaDraft::Member* member = draft.find(fmt::format("{}.{}", view.scope, name));
  if (member == nullptr) member = draft.find(name);
  if (member == nullptr) {
    element.reject(fmt::format(
        "there is no field {}; declare it above, and give its full name or the view's namespace",
        quote(name)));
  }
  if (!member->field.queryable) {
    element.reject(
        fmt::format("{} is not queryable, so it can be in no view", quote(member->field.name)));
  }
  if (!member->field.writable) view.read_only = true;
  return view.fields.emplace_back(member->field.name);
}

void read_filename(SchemaDraft& draft, Definition& view, const SchemaElement& element) {
  const std::string& pattern = element.required("filename");
  std::string_view rest = pattern;
  bool lone_brace = false;
  while (true) {
    const std::string_view literal = rest.substr(0, rest.find('$'));
    lone_brace = lone_brace || literal.find('{') != std::string_view::npos;
    view.filename += literal;
    rest.remove_prefix(literal.size());
    if (rest.empty()) break;

    const std::size_t end = rest.find('}');
    if (!rest.starts_with("${") || end == std::string_view::npos) {
      element.reject(
          fmt::format("the filename {} has a $ that does not begin ${{FIELD}}", quote(pattern)));
    }
    view.filename += "${" + use_field(draft, view, element, rest.substr(2, end - 2)) + '}';
    rest.remove_prefix(end + 1);
  }
  if (lone_brace) {
    element.warn(fmt::format("the filename {} has a {{ with no $ before it, which is literal text",
                             quote(pattern)));
  }
}

Definition read_view(SchemaDraft& draft, const SchemaElement& element) {
  Definition view{.scope = optional_text(element, "namespace"),
                  .unset = {optional_text(element, "unset")},
                  .read_only = element.flag("readonly", false),
                  .leaves_only = element.flag("filesonlyatleaflevel", true),
                  .file_attributes = element.flag("fsattrs", false)};
  if (element.find("namespace") != nullptr && !draft.namespaces.contains(view.scope)) {
    element.reject(fmt::format("there is no namespace {}; declare it above", quote(view.scope)));
  }
  for (const SchemaElement& attribute : element.children({"attribute"})) {
    attribute.expect_attributes({"name", "unset"});
    attribute.expect_no_children();
    use_field(draft, view, attribute, attribute.name());
    view.unset.push_back(optional_text(attribute, "unset"));
  }
  read_filename(draft, view, element);
  return view;
}

void merge_view(SchemaDraft& draft, const SchemaElement& element) {
  element.expect_attributes(
      {"name", "filename", "namespace", "readonly", "filesonlyatleaflevel", "fsattrs", "unset"});
  const std::string& name = element.name();
  Definition view = read_view(draft, element);
  const auto [entry, created] = draft.view_positions.emplace(name, draft.views.size());
  if (created) {
    draft.views.push_back({name, element.location(), std::move(view)});
  } else if (draft.views[entry->second].definition != view) {
    element.reject(
        fmt::format("the view {} exists and cannot change; give this one a new name", quote(name)));
  }
}

/// Why a cell stops `index` before `member`, or nothing if it goes on.
std::string reason_to_stop(const SchemaDraft& draft, const Index& index,
                           const SchemaDraft::Member& member) {
  if (draft.tables[*member.table].name != index.table) return "it is in another table";
  if (index.columns.size() == max_index_columns) {
    return fmt::format("an index has {} columns at most", max_index_columns);
  }
  if (index.wanted_bytes >= Index::max_key_bytes) {
    return fmt::format("the key would take {} bytes and must stay below {}", index.wanted_bytes,
                       Index::max_key_bytes);
  }
  return "";
}

class IndexPlanner {
 public:
  IndexPlanner(const SchemaDraft& draft, std::vector<std::string>& warnings)
      : draft_{draft}, warnings_{warnings} {}

  void add(const std::string& name, const std::string& location,
           const std::vector<std::string>& columns) {
    Index index{.name = name, .wanted_bytes = oid_key_bytes};
    std::set<std::string_view> seen{fields::object_id};
    for (const std::string& column : columns) {
      if (seen.insert(column).second) add_column(index, location, draft_.at(column));
    }
    if (!index.table.empty()) indexes_.push_back(std::move(index));
  }

  std::vector<Index> take() { return std::move(indexes_); }

 private:
  void add_column(Index& index, const std::string& location, const SchemaDraft::Member& member) {
    const std::string& column = member.field.name;
    if (index.table.empty()) index.table = draft_.tables[*member.table].name;
    index.wanted_bytes += member.field.max_bytes();
    if (index.omitted.empty()) {
      const std::string reason = reason_to_stop(draft_, index, member);
      if (reason.empty()) {
        index.columns.push_back(column);
        index.key_bytes = index.wanted_bytes;
        return;
      }
      warnings_.push_back(index.columns.empty()
                              ? fmt::format("{}: a cell builds no index for {}: {}", location,
                                            quote(index.name), reason)
                              : fmt::format("{}: the index of {} stops before {}: {}", location,
                                            quote(index.name), quote(column), reason));
    }
    index.omitted.push_back(column);
  }

  const SchemaDraft& draft_;
  std::vector<std::string>& warnings_;
  std::vector<Index> indexes_;
};

bool spans_tables(const SchemaDraft& draft, const Definition& view) {
  std::set<std::size_t> tables;
  for (const std::string& name : view.fields) {
    if (const auto table = draft.at(name).table) tables.insert(*table);
  }
  return tables.size() > 1;
}

}  // namespace

void merge_views(SchemaDraft& draft, const SchemaElement& section) {
  for (const SchemaElement& view : section.children({"fsView"})) merge_view(draft, view);
}

std::vector<Index> plan_indexes(const SchemaDraft& draft, std::vector<std::string>& warnings) {
  IndexPlanner planner{draft, warnings};
  for (const auto& [field, location, table, indexed] : draft.members) {
    if (!indexed) continue;
    if (field.queryable) {
      planner.add(field.name, location, {field.name});
    } else {
      warnings.push_back(fmt::format("{}: a cell builds no index for {}: it is not queryable",
                                     location, quote(field.name)));
    }
  }
  for (const auto& [name, location, view] : draft.views) {
    planner.add(name, location, view.fields);
    if (!view.leaves_only && spans_tables(draft, view)) {
      warnings.push_back(fmt::format(
          "{}: filesonlyatleaflevel=\"false\" works only if the fields of {} share a table",
          location, quote(name)));
    }
  }
  return planner.take();
}

}  // namespace st5800::detail
