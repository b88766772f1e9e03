// The <fsViews> section of a schema file.

#include "sdk/schema/draft.hpp"
#include "sdk/schema/element.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace st5800::detail {
namespace {

using Definition = SchemaDraft::View::Definition;

std::string optional_text(const SchemaElement& element, std::string_view attribute) {
  const std::string* text = element.find(attribute);
  return text == nullptr ? "" : *text;
}

/// The field that `name` means in the view. One that is read-only makes the view so.
const Field& use_field(SchemaDraft& draft, Definition& view, const SchemaElement& element,
                       std::string_view name) {
  const SchemaDraft::Member* member = draft.find(fmt::format("{}.{}", view.scope, name));
  if (member == nullptr) member = draft.find(name);
  if (member == nullptr) {
    element.reject(fmt::format(
        "there is no field {}; declare it above, and give its full name or the view's namespace",
        quote(name)));
  }
  if (!member->field.writable) view.read_only = true;
  return member->field;
}

void read_filename(SchemaDraft& draft, Definition& view, const SchemaElement& element) {
  const std::string& pattern = element.required("filename");
  std::string_view rest = pattern;
  bool lone_brace = false;
  while (true) {
    const std::string_view literal = rest.substr(0, rest.find('$'));
    lone_brace = lone_brace || literal.find('{') != std::string_view::npos;
    view.filename.emplace_back(literal);
    rest.remove_prefix(literal.size());
    if (rest.empty()) break;

    const std::size_t end = rest.find('}');
    if (!rest.starts_with("${") || end == std::string_view::npos) {
      element.reject(
          fmt::format("the filename {} has a $ that does not begin ${{FIELD}}", quote(pattern)));
    }
    view.filename.push_back(use_field(draft, view, element, rest.substr(2, end - 2)).name);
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
    const Field& level = use_field(draft, view, attribute, attribute.name());
    if (!level.queryable) {
      attribute.reject(
          fmt::format("{} is not queryable, so it can name no folder", quote(level.name)));
    }
    view.attributes.push_back(level.name);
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

bool spans_tables(const SchemaDraft& draft, const View& view) {
  std::set<std::size_t> tables;
  for (const std::string& name : view.fields()) {
    if (const auto table = draft.at(name).table) tables.insert(*table);
  }
  return tables.size() > 1;
}

/// What is wrong with a view that a cell's loader accepts.
std::vector<std::string> faults_of(const SchemaDraft& draft, const View& view) {
  const std::string name = quote(view.name);
  std::vector<std::string> faults;
  if (view.levels.empty()) {
    faults.push_back(fmt::format(
        "a cell can open no file of the view {}, since it has no attribute; add one", name));
  }
  const Field* before = nullptr;
  for (const View::Part& part : view.file_name) {
    if (part.field && !part.field->queryable) {
      faults.push_back(fmt::format(
          "a cell cannot list the files of the view {}, since {} in its filename is not queryable",
          name, quote(part.field->name)));
    }
    if (part.field && before != nullptr) {
      faults.push_back(fmt::format(
          "a cell cannot tell {} from {} in a file name of the view {}; put text between them",
          quote(before->name), quote(part.field->name), name));
    }
    before = part.field ? &*part.field : nullptr;
  }
  if (!view.leaves_only && spans_tables(draft, view)) {
    faults.push_back(fmt::format(
        "filesonlyatleaflevel=\"false\" works only if the fields of {} share a table", name));
  }
  return faults;
}

}  // namespace

void merge_views(SchemaDraft& draft, const SchemaElement& section) {
  for (const SchemaElement& view : section.children({"fsView"})) merge_view(draft, view);
}

std::vector<View> finish_views(const SchemaDraft& draft, std::vector<std::string>& warnings) {
  std::vector<View> views;
  for (const auto& [name, location, given] : draft.views) {
    View& view = views.emplace_back(View{.name = name,
                                         .read_only = given.read_only,
                                         .leaves_only = given.leaves_only,
                                         .file_attributes = given.file_attributes});
    for (const std::string& level : given.attributes) view.levels.push_back(draft.at(level).field);
    for (std::size_t i = 0; i < given.filename.size(); ++i) {
      const std::string& text = given.filename[i];
      if (i % 2 == 1) view.file_name.push_back({.field = draft.at(text).field});
      if (i % 2 == 0 && !text.empty()) view.file_name.push_back({.text = text});
    }
    for (const std::string& fault : faults_of(draft, view)) {
      warnings.push_back(fmt::format("{}: {}", location, fault));
    }
  }
  return views;
}

}  // namespace st5800::detail
