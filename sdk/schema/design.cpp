#include <st5800/schema_design.hpp>

#include "sdk/schema/draft.hpp"
#include "sdk/schema/element.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/files/file.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/xml.hpp"

#include <fmt/format.h>

#include <utility>

namespace st5800 {
namespace {

using detail::SchemaDraft;
using detail::SchemaElement;

constexpr std::size_t max_file_mebibytes = 16;
/// A cell holds 1000 tables and indexes, and about 100 are its own.
constexpr std::size_t max_tables_and_indexes = 900;

constexpr std::string_view factory_file = R"(<metadataConfig>
<schema>
  <namespace name="system" writable="false" extensible="false">
    <field name="object_id" type="objectid"/>
    <field name="object_ctime" type="long" indexed="true"/>
    <field name="object_layoutMapId" type="long"/>
    <field name="object_size" type="long" indexed="true"/>
    <field name="object_hash" type="binary" length="20"/>
    <field name="object_hash_alg" type="string" length="4"/>
    <namespace name="test" extensible="false">
      <field name="type_long" type="long"/>
      <field name="type_double" type="double"/>
      <field name="type_string" type="string"/>
      <field name="type_char" type="char"/>
      <field name="type_binary" type="binary"/>
      <field name="type_date" type="date"/>
      <field name="type_time" type="time"/>
      <field name="type_timestamp" type="timestamp"/>
    </namespace>
  </namespace>
  <namespace name="filesystem" extensible="false">
    <field name="uid" type="long"/>
    <field name="gid" type="long"/>
    <field name="mode" type="long"/>
    <field name="mtime" type="long"/>
    <field name="mimetype" type="string" length="256"/>
  </namespace>
</schema>
<tables>
  <table name="system">
    <column name="system.object_ctime"/>
    <column name="system.object_layoutMapId"/>
    <column name="system.object_size"/>
    <column name="system.object_hash"/>
    <column name="system.object_hash_alg"/>
  </table>
  <table name="filesystem">
    <column name="filesystem.uid"/>
    <column name="filesystem.gid"/>
    <column name="filesystem.mode"/>
    <column name="filesystem.mtime"/>
    <column name="filesystem.mimetype"/>
  </table>
</tables>
</metadataConfig>)";

detail::XmlElement parse(std::string_view xml, std::string_view origin) {
  if (xml.empty()) detail::refuse("{}: line 1: the file is empty", origin);
  try {
    return detail::parse_xml(xml);
  } catch (const detail::XmlError& error) {
    detail::refuse("{}: {}", origin, error.what());
  }
}

SchemaDraft merge(SchemaDraft draft, std::string_view xml, std::string_view origin) {
  const detail::XmlElement document = parse(xml, origin);
  const SchemaElement root{document, origin, draft.warnings};
  if (root.tag() != "metadataConfig") {
    root.reject(fmt::format("a schema file begins with <metadataConfig>, not with the element {}",
                            detail::quote(root.tag())));
  }
  root.expect_attributes({});
  for (const SchemaElement& section :
       root.children({"schema", "fsViews", "tables", "collations"})) {
    section.expect_attributes({});
    if (section.tag() == "schema") merge_fields(draft, section);
    if (section.tag() == "fsViews") merge_views(draft, section);
    if (section.tag() == "tables") merge_tables(draft, section);
    if (section.tag() == "collations") section.expect_no_children();
  }
  add_default_tables(draft);
  return draft;
}

Schema flatten(const SchemaDraft& draft) {
  std::vector<Field> fields;
  fields.reserve(draft.members.size());
  for (const SchemaDraft::Member& member : draft.members) fields.push_back(member.field);
  return Schema{std::move(fields)};
}

}  // namespace

struct SchemaDesign::Impl {
  explicit Impl(SchemaDraft merged)
      : draft{std::move(merged)},
        schema{flatten(draft)},
        warnings{draft.warnings},
        views{finish_views(draft, warnings)},
        indexes{plan_indexes(draft, views, warnings)} {
    const std::size_t count = draft.tables.size() + indexes.size();
    if (count > max_tables_and_indexes) {
      warnings.push_back(fmt::format(
          "the schema needs {} tables and indexes and a cell has room for about {}; group fields "
          "into tables",
          count, max_tables_and_indexes));
    }
  }

  SchemaDraft draft;
  Schema schema;
  std::vector<std::string> warnings;
  std::vector<View> views;
  std::vector<Index> indexes;
};

SchemaDesign::SchemaDesign()
    : SchemaDesign{std::make_shared<const Impl>(merge({}, factory_file, "factory schema"))} {}

SchemaDesign::SchemaDesign(std::shared_ptr<const Impl> impl) : impl_{std::move(impl)} {}

SchemaDesign SchemaDesign::with(std::string_view xml, std::string_view origin) const {
  return SchemaDesign{std::make_shared<const Impl>(merge(impl_->draft, xml, origin))};
}

SchemaDesign SchemaDesign::with_file(const std::filesystem::path& path) const {
  return with(detail::read_all(detail::open_to_read(path), max_file_mebibytes), path.string());
}

const Schema& SchemaDesign::schema() const& noexcept { return impl_->schema; }
std::span<const Table> SchemaDesign::tables() const& noexcept { return impl_->draft.tables; }
std::span<const Index> SchemaDesign::indexes() const& noexcept { return impl_->indexes; }
std::span<const View> SchemaDesign::views() const& noexcept { return impl_->views; }
std::span<const std::string> SchemaDesign::warnings() const& noexcept { return impl_->warnings; }

View SchemaDesign::view(std::string_view name) const {
  std::string names;
  for (const View& each : impl_->views) {
    if (each.name == name) return each;
    names += (names.empty() ? "" : ", ") + each.name;
  }
  detail::refuse("the schema has no view {}; it has {}", detail::quote(name),
                 names.empty() ? "none" : names);
}

}  // namespace st5800
