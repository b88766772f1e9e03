#include "sdk/wire/page_reader.hpp"
#include "sdk/wire/values.hpp"
#include "tests/support/statements.hpp"

#include <gtest/gtest.h>

namespace st5800::detail::wire::page_reader_test {
namespace {

using namespace std::chrono_literals;
using test::list_of;
using test::values_of;

ObjectId id_number(int number) {
  return ObjectId::parse("020000000" + std::to_string(number) +
                         "458331c103e011f291dbcafecafecafe000000000200000000");
}

const std::vector<Value> of_each_type{
    -42,        3.25,          "",      "a text too long to lie inside a std::string",
    "é",        Bytes{0, 255}, Bytes{}, 1500y / 2 / 29,
    17h + 1min, Timestamp{1h}, "short", id_number(7)};

/// A page whose rows have these names and encoded values, in this order, and then an OID.
std::string page_of(const std::vector<std::vector<std::pair<std::string, std::string>>>& rows) {
  std::string bytes;
  for (int number = 0; auto row : rows) {
    row.emplace_back("system.object_id", encode_value(id_number(++number)));
    append_i32(bytes, static_cast<std::int32_t>(row.size()));
    for (const auto& [name, value] : row) {
      append_utf(bytes, encode_base64(name));
      append_utf(bytes, value);
    }
  }
  return bytes + write_binary_page({}, {});
}

TEST(PageReader, GivesTheSamePageWhereverItsBytesAreDivided) {
  for (const bool only_ids : {false, true}) {
    using Names = std::vector<std::string>;
    const Names select = only_ids ? Names{} : Names{"t.a", "t.b", "t.long_name", "t.d"};
    const std::vector<Value> values = only_ids ? std::vector<Value>{} : of_each_type;
    const std::vector ids{id_number(1), id_number(2), id_number(3)};
    const std::string bytes = write_binary_page({ids, list_of(values), "beef", 7}, select);
    Page page;
    for (std::size_t step = 1; step <= bytes.size(); ++step) {
      PageReader reader{select, page};
      for (std::size_t at = 0; at < bytes.size(); at += step) reader.add(bytes.substr(at, step));
      reader.finish();
      ASSERT_EQ(page.ids, ids) << step;
      ASSERT_EQ(values_of(page), values) << step;
      ASSERT_EQ(page.cookie, "beef");
      ASSERT_EQ(page.integrity_time, 7);
    }
  }
}

TEST(PageReader, LeavesNothingOfThePageThatItReplaces) {
  const std::vector<std::string> select{"t.a"};
  Page page{{id_number(8), id_number(9)}, list_of({Value{"old"}, Value{"older"}}), "beef", 7};
  PageReader reader{select, page};
  reader.add(page_of({{{"t.a", encode_value("n")}}}));
  reader.finish();
  EXPECT_EQ(page.ids, std::vector{id_number(1)});
  EXPECT_EQ(values_of(page), std::vector<Value>{"n"});
  EXPECT_EQ(page.cookie, "");
  EXPECT_EQ(page.integrity_time, 0);
}

TEST(PageReader, TakesEachRowsFieldsInAnyOrder) {
  const std::string bytes = page_of({{{"t.c", "L3"}, {"t.a", "L1"}, {"t.b", "L2"}},
                                     {{"t.c", "L6"}, {"t.a", "L4"}, {"t.b", "L5"}},
                                     {{"t.b", "L8"}, {"t.c", "L9"}, {"t.a", "L7"}}});
  EXPECT_EQ(values_of(read_binary_page(bytes, std::vector<std::string>{"t.a", "t.b", "t.c"})),
            (std::vector<Value>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

TEST(PageReader, ReportsABadRowOnlyAtTheEndAndNotAsACut) {
  const std::vector<std::string> select{"t.a", "t.b"};
  const std::vector<std::vector<std::pair<std::string, std::string>>> bad_rows{
      {{"t.a", "L1"}, {"t.a", "L2"}},    {{"t.a", "L1"}, {"t.x", "L2"}},
      {{"t.a", "L1"}, {"t.b", "S=AAA"}}, {{"t.a", "L1"}, {"t.b", "d2007-02-31"}},
      {{"t.a", "L1"}, {"t.b", ""}},      {{"t.a", "L1"}}};
  for (const auto& row : bad_rows) {
    Page page;
    PageReader reader{select, page};
    for (const char byte : page_of({{{"t.a", "L1"}, {"t.b", "L2"}}, row})) reader.add({&byte, 1});
    try {
      reader.finish();
      ADD_FAILURE() << row.back().second;
    } catch (const Malformed& error) {
      EXPECT_EQ(dynamic_cast<const Truncated*>(&error), nullptr) << error.what();
    }
  }
}

TEST(ValueList, ReplacesAValueOfAnyTypeWithAnyOther) {
  const ValueList list = list_of(of_each_type);
  for (const Value& before : of_each_type) {
    for (std::size_t i = 0; i < of_each_type.size(); ++i) {
      std::vector<std::optional<Value>> row{std::nullopt, before};
      list.copy_to(i, std::vector<std::size_t>{1}, row);
      EXPECT_EQ(row, (std::vector<std::optional<Value>>{std::nullopt, of_each_type[i]}));
    }
  }
}

}  // namespace
}  // namespace st5800::detail::wire::page_reader_test
