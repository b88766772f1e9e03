#include <st5800/schema_design.hpp>

#include "sdk/support/text/xml.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

namespace st5800::detail::schema_design_test {
namespace {

using Names = std::vector<std::string>;

/// A schema file whose fields are on line 2, and whose other sections are on line 3.
std::string file(std::string_view fields, std::string_view sections = "") {
  return fmt::format("<metadataConfig>\n<schema>{}</schema>\n{}</metadataConfig>", fields,
                     sections);
}

std::string field(std::string_view name, std::string_view type, std::string_view more = "") {
  return fmt::format("<field name='{}' type='{}' {}/>", name, type, more);
}

std::string field(std::string_view name, std::string_view type, int length) {
  return field(name, type, fmt::format("length='{}'", length));
}

std::string space(std::string_view name, std::string_view more, std::string_view contents = "") {
  return fmt::format("<namespace name='{}' {}>{}</namespace>", name, more, contents);
}

std::string table(std::string_view name, const Names& columns) {
  return fmt::format("<tables><table name='{}'><column name='{}'/></table></tables>", name,
                     fmt::join(columns, "'/><column name='"));
}

std::string view(std::string_view attributes, const Names& levels = {}) {
  std::string children;
  for (const std::string& level : levels) children += fmt::format("<attribute name='{}'/>", level);
  return fmt::format("<fsViews><fsView name='v' {}>{}</fsView></fsViews>", attributes, children);
}

std::string other_view(std::string_view attributes, std::string_view level) {
  return fmt::format("<fsViews><fsView name='w' {}><attribute name='{}'/></fsView></fsViews>",
                     attributes, level);
}

/// Fields of type long, named f0, f1 and so on.
struct Longs {
  explicit Longs(int count) {
    for (int i = 0; i < count; ++i) xml += field(names.emplace_back(fmt::format("f{}", i)), "long");
  }
  std::string xml;
  Names names;
};

SchemaDesign design(std::string_view fields, std::string_view sections = "") {
  return SchemaDesign{}.with(file(fields, sections), "a.xml");
}

/// What the overlays below are merged on.
SchemaDesign base() {
  return design(field("n", "long") + field("s", "string", 10) +
                    field("note", "string", "queryable='false'") +
                    field("key", "long", "indexed='true'") + space("open", "", field("n", "long")) +
                    space("shut", "extensible='false'", field("n", "long") + space("inner", "")),
                table("t", {"n", "s"}) + view("filename='${s}.tif'", {"n"}));
}

std::string warnings_of(const SchemaDesign& checked) {
  return fmt::to_string(fmt::join(checked.warnings(), "\n"));
}

/// The schema document that the recorded cell sent.
XmlElement recorded_document() {
  const auto cases = test::load_recording("java.jsonl");
  const std::string& reply =
      std::ranges::find(cases, "get-schema", &test::RecordedCase::name)->exchanges.at(0).response;
  const std::size_t start = reply.find("<?xml");
  return parse_xml(reply.substr(start, reply.rfind('>') + 1 - start));
}

TEST(SchemaDesign, ReportsTheFieldsThatARecordedCellReportedForTheSameFile) {
  const SchemaDesign ours = test::recorded_schema();
  const XmlElement recorded = recorded_document().children.at(0);
  ASSERT_EQ(ours.schema().fields().size(), recorded.children.size());
  for (const XmlElement& attribute : recorded.children) {
    const std::string& name = *attribute.find("name");
    const std::string* length = attribute.find("length");
    const Field expected{name, parse_type(*attribute.find("type")).value(),
                         length == nullptr ? 0 : std::stoul(*length),
                         *attribute.find("queryable") == "true",
                         *attribute.find("writable") == "true"};
    EXPECT_TRUE(ours.schema().at(name) == expected) << name;
  }
}

TEST(SchemaDesign, HasTheFactoryTablesAndIndexes) {
  const SchemaDesign factory;
  EXPECT_EQ(factory.schema().fields().size(), 19U);
  ASSERT_EQ(factory.tables().size(), 10U);
  EXPECT_EQ(factory.tables()[0].columns.size(), 5U);
  EXPECT_EQ(factory.tables()[2].name, "system_test_type_long");
  ASSERT_EQ(factory.indexes().size(), 2U);
  EXPECT_EQ(factory.indexes()[1].columns, Names{"system.object_size"});
  EXPECT_EQ(warnings_of(factory), "");
}

TEST(SchemaDesign, FindsNothingToWarnOfInTheExample) {
  const auto example = SchemaDesign{}.with_file(test::source_file("examples/schemas/archive.xml"));
  EXPECT_EQ(warnings_of(example), "");
  EXPECT_EQ(example.schema().at("st5800.store_id").length, 16U);
}

TEST(SchemaDesign, CostsRowsAsTheManualDoes) {
  const auto row = [](const std::string& fields, const Names& columns) {
    return design(fields, table("t", columns)).tables().back().row_bytes;
  };
  EXPECT_EQ(
      row(field("a", "char", 8) + field("b", "string", 100) + field("c", "date"), {"a", "b", "c"}),
      296U);
  EXPECT_EQ(row(field("a", "string", 256) + field("b", "string", 256) + field("c", "string") +
                    field("d", "long"),
                {"a", "b", "c", "d"}),
            2142U);
  EXPECT_EQ(row(field("a", "double") + field("b", "timestamp") + field("c", "time") +
                    field("d", "objectid"),
                {"a", "b", "c", "d"}),
            78U + 10 + 10 + 6 + 32);
  EXPECT_EQ(row(field("a", "string", 4000), {"a"}), 8080U);
  EXPECT_EQ(row(field("a", "binary", 8000), {"a"}), 8080U);
  const Longs most{254};
  EXPECT_EQ(row(most.xml, most.names), 78U + 2540);
}

TEST(SchemaDesign, RefusesWhatACellWouldWithFileLineAndCause) {
  struct Case {
    std::string xml;
    int line;
    std::string cause;
  };
  const std::string a = field("a", "long");
  const Longs too_many{255};
  const std::vector<Case> cases{
      {"", 1, ""},
      {file("<field>"), 2, "mismatched tag"},
      {"<schema/>", 1, "begins with <metadataConfig>"},
      {file("<Field/>"), 2, "'Field' cannot be inside <schema>"},
      {file("<field name='a' type='long'>" + a + "</field>"), 2, "holds nothing"},
      {file("", a), 3, "'field' cannot be inside <metadataConfig>"},
      {file("<field type='long'/>"), 2, "needs a name"},
      {file(field(" ", "long")), 2, "not blank"},
      {file("<field name='a'/>"), 2, "needs a type"},
      {file(field("a", "int")), 2, "'int' is not a type"},
      {file(field(std::string(64, 'x'), "long")), 2, "64 characters"},
      {file(field("a.b", "long")), 2, "'a.b' holds a dot"},
      {file(space("a.b", "")), 2, "'a.b' holds a dot"},
      {file(field("a", "string", "length='1,000'")), 2, "'1,000' is not a whole number"},
      {file(field("a", "string", "length='4001' queryable='false'")), 2, "allows 4000"},
      {file(field("a", "char", 8001)), 2, "allows 8000"},
      {file(field("a", "binary", 8001)), 2, "allows 8000"},
      // What an overlay may not change.
      {file(field("n", "double")), 2, "'n' is long and cannot become double"},
      {file(field("s", "string", 11)), 2, "string(10) and cannot become string(11)"},
      {file(field("n", "long", "queryable='false'")), 2, "cannot be undone"},
      {file(space("shut", "")), 2, "cannot be reopened"},
      {file(space("shut", "extensible='false'", a)), 2, "cannot add 'shut.a'"},
      {file(space("shut", "extensible='false'", space("x", ""))), 2, "cannot add 'shut.x'"},
      {file(space("open", "extensible='false'", a)), 2, "cannot add 'open.a'"},
      {file(space("system", "extensible='false'", a)), 2, "cannot add 'system.a'"},
      // Tables.
      {file("", table("u", {"a"}) + "<schema>" + a + "</schema>"), 3, "no field 'a'"},
      {file("", table("u", {"note"})), 3, "'note' is not queryable"},
      {file("", table("u", {"system.object_id"})), 3, "key of every table"},
      {file("", table("u", {"open.n"})), 3, "in the table 'open_n' already"},
      {file(a, table("u", {"a"}) + table("w", {"a"})), 3, "in the table 'u' already"},
      {file(a, table("t", {"n", "a"})), 3, "cannot add 'a' to the existing table"},
      {file(a, table("T", {"a"})), 3, "differ only in case"},
      {file(field("OPEN_N", "long")), 2, "taken by 'open_n'"},
      {file(too_many.xml, table("u", too_many.names)), 3, "255 columns"},
      {file(field("a", "char", 7995) + field("b", "date"), table("u", {"a", "b"})), 3,
       "8081 bytes a row and the limit is 8080"},
      {file(field("a", "char", 8000) + field("b", "timestamp"), table("u", {"a", "b"})), 3,
       "widest: 'a', 8002"},
      // Views.
      {file("", view("")), 3, "needs a filename"},
      {file("", view("filename='x' readOnly='true'")), 3, "no attribute 'readOnly'"},
      {file("", view("filename='x' namespace='none'")), 3, "no namespace 'none'"},
      {file("", view("filename='$s'")), 3, "a $ that does not begin"},
      {file("", view("filename='${s'")), 3, "a $ that does not begin"},
      {file("", view("filename='${none}'")), 3, "no field 'none'"},
      {file("", view("filename='x'", {"note"})), 3, "'note' is not queryable"},
      {file("", view("filename='${s}.jpg'", {"n"})), 3, "'v' exists and cannot change"},
  };
  const SchemaDesign before = base();
  for (const Case& bad : cases) {
    SCOPED_TRACE(bad.xml);
    const Error error = test::expect_error(ErrorCode::invalid_argument, bad.cause, [&] {
      static_cast<void>(before.with(bad.xml, "b.xml"));
    });
    EXPECT_TRUE(std::string{error.what()}.starts_with(fmt::format("b.xml: line {}: ", bad.line)))
        << error.what();
  }
}

TEST(SchemaDesign, WarnsOnceOfEachThingThatACellWouldMisread) {
  const std::string a = field("a", "long");
  const std::vector<std::pair<std::string, std::string>> cases{
      {file(field("a", "long", "queryable='yes'")),
       "line 2: a cell reads queryable='yes' as false"},
      {file(field("a", "string", "lenght='9'")), "no attribute 'lenght'"},
      {file(field("a", "long", "indexable='true'")), "old spelling of queryable"},
      {file(field("a", "long", 8)), "ignores the length of a long"},
      {file(field("a", "string", -1)), "length=-1 as 512"},
      {file(field("a", "string", 0)), "only empty values"},
      {file(field("a", "objectid")), "meant for system.object_id"},
      {file(field("a ", "long")), "ends with a blank"},
      {file(field("R&amp;D", "long")), "unescaped"},
      {file(field("note", "string")), "makes it queryable"},
      {file(field("key", "long", "indexed='false'")), "keeps the index"},
      {file(field("a", "long", "indexed='true' queryable='false'")), "it is not queryable"},
      {file(field("a", "string", "indexed='true'")), "line 2: a cell builds no index for 'a'"},
      {file(space("open", "writable='false'")), "'open' exists already"},
      {file(space("r", "writable='false'", space("w", "writable='true'"))), "inside a read-only"},
      {file(space("none", "extensible='false'")), "drops the namespace 'none'"},
      {file(a, table("u", {"a", "a"})), "listed twice"},
      {file("", "<tables><table name='u'/></tables>"), "no columns"},
      {file(field("a", "char", 7994) + field("b", "time"), table("u", {"a", "b"})), "8084 bytes"},
      {file("", other_view("filename='${s}.{n}'", "n")), "literal text"},
      {file("", "<fsViews><fsView name='w' filename='${s}'/></fsViews>"), "has no attribute"},
      {file("", other_view("filename='${note}'", "n")), "'note' in its filename is not queryable"},
      {file("", other_view("filename='${s}${n}'", "n")), "cannot tell 's' from 'n'"},
      {file("", other_view("filename='${key}' filesonlyatleaflevel='false'", "n")),
       "share a table"},
      {file(Longs{900}.xml), "room for about 900"},
  };
  const SchemaDesign before = base();
  ASSERT_EQ(warnings_of(before), "");
  for (const auto& [xml, cause] : cases) {
    const SchemaDesign after = before.with(xml, "b.xml");
    EXPECT_EQ(after.warnings().size(), 1U) << xml << '\n' << warnings_of(after);
    EXPECT_NE(warnings_of(after).find(cause), std::string::npos) << warnings_of(after);
  }
}

TEST(SchemaDesign, GrowsInEveryWayThatACellAllows) {
  const SchemaDesign before = base();
  const SchemaDesign after = before.with(
      file(field("n", "long", "indexed='TRUE'") + field("note", "string", "queryable='true'") +
               field(std::string(63, 'x'), "char") + space("open", "", field("more", "time")) +
               space("shut", "extensible='false'", space("inner", "", field("n", "long"))) +
               space("r", "writable='false'", space("deep", "", field("n", "long"))),
           "<collations/>" + table("t", {"s"}) + table("u", {"note", "open.more"}) +
               view("filename='${s}.tif' readonly='no' filesonlyatleaflevel='yes'", {"n"})));

  EXPECT_EQ(warnings_of(after), "");
  EXPECT_EQ(after.schema().fields().size(), before.schema().fields().size() + 4);
  EXPECT_TRUE(after.schema().at("note").queryable);
  EXPECT_FALSE(before.schema().at("note").queryable);
  EXPECT_FALSE(after.schema().at("r.deep.n").writable);
  EXPECT_EQ(after.schema().at(std::string(63, 'x')).length, 512U);
  EXPECT_EQ(after.indexes().size(), before.indexes().size() + 1);
  for (const Field& each : after.schema().fields()) {
    std::ptrdiff_t places = 0;
    for (const Table& t : after.tables()) places += std::ranges::count(t.columns, each.name);
    EXPECT_EQ(places, each.name == fields::object_id ? 0 : 1) << each.name;
  }
}

TEST(SchemaDesign, IndexesAStringOf471CharactersButNot472) {
  const auto index = [](int length) {
    return design(field("a", "string", fmt::format("length='{}' indexed='true'", length)))
        .indexes()
        .back();
  };
  EXPECT_EQ(index(471).columns, Names{"a"});
  EXPECT_EQ(index(471).key_bytes, 1022U);
  EXPECT_EQ(index(472).omitted, Names{"a"});
  EXPECT_EQ(index(472).key_bytes, 0U);
  EXPECT_EQ(index(472).wanted_bytes, 1024U);
}

TEST(SchemaDesign, IndexesAViewsAttributesThenItsFileNameUntilAnotherTable) {
  const SchemaDesign scans =
      design(field("a", "char", 1) +
                 space("p", "", field("a", "long") + field("b", "date") + field("c", "long")),
             view("namespace='p' filesonlyatleaflevel='false' "
                  "filename='${system.object_id}-${b}-${p.a}-${system.object_size}-${c}'",
                  {"b"}) +
                 table("t", {"p.a", "p.b", "p.c"}));
  const Index& index = scans.indexes().back();
  EXPECT_EQ(index.table, "t");
  EXPECT_EQ(index.columns, (Names{"p.b", "p.a"}));
  EXPECT_EQ(index.omitted, (Names{"system.object_size", "p.c"}));
  EXPECT_EQ(index.key_bytes, 78U + 6 + 10);
  EXPECT_EQ(index.wanted_bytes, index.key_bytes + 20);
  EXPECT_EQ(
      warnings_of(scans),
      "a.xml: line 3: filesonlyatleaflevel=\"false\" works only if the fields of 'v' share a "
      "table\n"
      "a.xml: line 3: the index of 'v' stops before 'system.object_size': it is in another table");
}

TEST(SchemaDesign, StopsAnIndexAtFifteenColumns) {
  const Longs longs{16};
  const auto wide = design(longs.xml, view("filename='x'", longs.names) + table("t", longs.names));
  EXPECT_EQ(wide.indexes().back().omitted, Names{"f15"});
}

TEST(SchemaDesign, ReadsAFileAsEditorsSaveIt) {
  const std::string clean = file(field("a", "char", 7));
  std::string utf16 = "\xff\xfe";
  for (const char character : clean) utf16 += {character, '\0'};
  const test::TempDir directory;
  for (const std::string& saved : {"\xef\xbb\xbf" + clean + "\r\n", utf16,
                                   "<!DOCTYPE metadataConfig SYSTEM 'st5800.dtd'>\r\n" + clean}) {
    test::write_file(directory / "a.xml", saved);
    EXPECT_EQ(SchemaDesign{}.with_file(directory / "a.xml").schema().at("a").length, 7U);
  }
  EXPECT_ERROR(invalid_argument, "none.xml", SchemaDesign{}.with_file(directory / "none.xml"));
}

}  // namespace
}  // namespace st5800::detail::schema_design_test
