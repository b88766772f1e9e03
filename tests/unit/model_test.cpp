#include "sdk/support/text/text.hpp"
#include "sdk/support/text/xml.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"

#include <st5800/schema.hpp>

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace st5800::detail::model_test {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_days;

constexpr std::string_view an_id = "0200050000458331c103e011f291dbcafecafecafe000012340200000000";

TEST(Value, WritesAndReadsTheCellsCanonicalText) {
  const std::vector<std::pair<Value, std::string>> cases{
      {std::numeric_limits<std::int64_t>::min(), "-9223372036854775808"},
      {100.0, "100.0"},
      {-0.0, "-0.0"},
      {0.001, "0.001"},
      {0.0001, "1.0E-4"},
      {9999999.5, "9999999.5"},
      {1e7, "1.0E7"},
      {-1.56e200, "-1.56E200"},
      {-std::numeric_limits<double>::infinity(), "-Infinity"},
      {Bytes{0xbe, 0x0f}, "be0f"},
      {Bytes{}, ""},
      {1y / 1 / 2, "0001-01-02"},
      {1500y / 2 / 29, "1500-02-29"},
      {9h + 5min + 7s, "09:05:07"},
      {Timestamp{-1ms}, "1969-12-31T23:59:59.999Z"},
      {sys_days{9999y / 12 / 31} + 5ms, "9999-12-31T00:00:00.005Z"},
      {ObjectId::parse(an_id), std::string{an_id}},
  };
  for (const auto& [value, text] : cases) {
    EXPECT_EQ(to_string(value), text);
    EXPECT_EQ(Value::parse(value.type(), text), value);
  }
}

TEST(Value, KeepsEveryBitOfAFiniteDoubleInText) {
  std::mt19937_64 random{1};
  for (std::uint64_t i = 1; i < 20'000; ++i) {
    const std::uint64_t bits = i < 100 ? i : random();  // The first are subnormal.
    if (!std::isfinite(std::bit_cast<double>(bits))) continue;
    const Value read = Value::parse(Type::real, to_string(Value{std::bit_cast<double>(bits)}));
    ASSERT_EQ(std::bit_cast<std::uint64_t>(read.as<double>()), bits);
  }
}

TEST(Value, RefusesTextThatTheCellWouldMisread) {
  EXPECT_ERROR(invalid_argument, "no such day", Value::parse(Type::date, "2007-02-31"));
  EXPECT_ERROR(invalid_argument, "no such day", Value::parse(Type::date, "1582-10-10"));
  EXPECT_ERROR(invalid_argument, "like 2008-06-10", Value::parse(Type::date, "12-31-2007"));
  EXPECT_ERROR(invalid_argument, "like 17:26:59", Value::parse(Type::time, "24:00:00"));
  EXPECT_ERROR(invalid_argument, ".120Z", Value::parse(Type::timestamp, "2008-06-10T17:26:59.5Z"));
  EXPECT_ERROR(invalid_argument, "two hex digits", Value::parse(Type::binary, "b0a"));
  EXPECT_ERROR(invalid_argument, "64 bits", Value::parse(Type::integer, "9223372036854775808"));
  EXPECT_ERROR(invalid_argument, "not a double", Value::parse(Type::real, "1,5"));
  EXPECT_ERROR(invalid_argument, "too large", Value{std::numeric_limits<std::uint64_t>::max()});
  EXPECT_ERROR(invalid_argument, "type long was read as string", Value{1}.as<std::string>());
}

TEST(ObjectId, ShowsItsPartsAndNamesWhatIsWrongWithText) {
  const ObjectId id = ObjectId::parse(an_id);
  EXPECT_EQ(id.cell(), 5);
  EXPECT_EQ(id.layout_map(), 0x1234);
  EXPECT_TRUE(id.is_record());
  const std::string text{an_id};
  EXPECT_ERROR(invalid_argument, "it has 59 characters", ObjectId::parse(text.substr(1)));
  EXPECT_ERROR(invalid_argument, "more than hex digits", ObjectId::parse("z" + text.substr(1)));
  EXPECT_ERROR(invalid_argument, "starts with 0200", ObjectId::parse("0201" + text.substr(4)));
}

TEST(Schema, ConvertsOnlyWhatLosesNothing) {
  const Schema schema = test::recorded_schema().schema();
  const Metadata fitted = schema.fit({{"t.l", "-7"},
                                      {"t.d", 3},
                                      {"t.dt", "1912-4-10"},
                                      {"t.c", "café"},
                                      {"system.test.type_long", 1}});
  EXPECT_EQ(fitted, (Metadata{{"t.l", -7},
                              {"t.d", 3.0},
                              {"t.dt", 1912y / 4 / 10},
                              {"t.c", "café"},
                              {"system.test.type_long", 1}}));
  EXPECT_EQ(fitted.at("t.d").type(), Type::real);
  EXPECT_EQ(fitted.at("t.dt").type(), Type::date);
  EXPECT_EQ(schema.fit({{"ro.n", 1}}, true).size(), 1U);
}

TEST(Schema, RefusesBadMetadataByName) {
  const Schema schema = test::recorded_schema().schema();
  const std::vector<std::tuple<std::string, Value, std::string>> cases{
      {"book.titel", "x", "no field 'book.titel'; did you mean 'book.title'?"},
      {"author", "x", "did you mean 'book.author'?"},
      {"t.s", std::string(65, 'x'), "t.s has 65 characters and the schema allows 64"},
      {"t.b", Bytes(33), "t.b has 33 bytes and the schema allows 32"},
      {"t.s", "bee \U0001F41D", "t.s holds U+1F41D"},
      {"t.s", std::string{"a\0b", 3}, "t.s holds U+0000"},
      {"t.c", "蜂", "t.c holds U+8702"},
      {"t.s", "caf\xe9", "t.s is not UTF-8: 'caf\\xe9'"},
      {"t.s", "\xed\xa0\x80", "t.s is not UTF-8"},
      {"t.s", "\xc0\xaf", "t.s is not UTF-8"},
      {"t.s", 7, "t.s has the type string, and was given the long '7'"},
      {"t.l", 1.0, "t.l has the type long"},
      {"t.l", "abc", "t.l: 'abc' is not a long"},
      {"t.d", (std::int64_t{1} << 53) + 1, "cannot hold 9007199254740993 exactly"},
      {"t.d", std::nan(""), "t.d cannot be NaN"},
      {"t.dt", 2007y / 2 / 31, "t.dt cannot be 2007-02-31"},
      {"t.tm", 24h, "t.tm cannot be 24:00:00"},
      {"t.ts", Timestamp::max(), "its year is not from 1 to 9999"},
      {"t.oid", ObjectId{}, "null OID"},
      {"ro.n", 1, "ro.n is read-only"},
      {"system.object_size", 1, "system.object_size is read-only"},
  };
  for (const auto& refused : cases) {
    EXPECT_ERROR(invalid_argument, std::get<2>(refused),
                 schema.fit({{std::get<0>(refused), std::get<1>(refused)}}));
  }
}

TEST(Value, TakesOnlyHexDigitsAsBinary) {
  constexpr std::string_view digits = "0123456789abcdefABCDEF";
  for (int code = 0; code < 256; ++code) {
    const std::string text(2, static_cast<char>(code));
    if (digits.find(text[0]) == std::string_view::npos) {
      EXPECT_ERROR(invalid_argument, "hex", Value::parse(Type::binary, text[0] + std::string{"0"}));
      EXPECT_ERROR(invalid_argument, "hex", Value::parse(Type::binary, std::string{"0"} + text[0]));
    } else {
      const auto byte = static_cast<std::uint8_t>(std::stoi(text, nullptr, 16));
      EXPECT_EQ(Value::parse(Type::binary, text), Value{Bytes{byte}});
    }
  }
}

TEST(Xml, RefusesWhatCouldTakeUnboundedMemory) {
  EXPECT_THROW(parse_xml("<!DOCTYPE a [<!ENTITY x 'y'>]><a b='&x;'/>"), XmlError);
  std::string deep;
  for (int i = 0; i < 65; ++i) deep = "<a>" + deep.append("</a>");
  EXPECT_THROW(parse_xml(deep), XmlError);
}

TEST(Xml, SplitsDocumentsThatFollowEachOther) {
  std::string_view text = "<a x='&lt;'/>\n<?xml version='1.0'?><b></b> rest";
  EXPECT_EQ(*take_xml(text).find("x"), "<");
  EXPECT_EQ(take_xml(text).name, "b");
  EXPECT_EQ(text, "rest");
}

TEST(Text, IsQuotedHarmlesslyInMessages) {
  EXPECT_EQ(quote("a\x1b[2J\u009b蜂"), "'a\\x1b[2J\\x9b蜂'");
  EXPECT_EQ(quote(std::string(500, 'x')), "'" + std::string(72, 'x') + "...'");
}

}  // namespace
}  // namespace st5800::detail::model_test
