// Ordinary C++ that must not lose a row or read freed memory.

#include "tests/support/rig.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <ranges>

namespace st5800::test::misuse_test {
namespace {

using namespace std::chrono_literals;

TEST(Misuse, ASourceKeepsATemporaryAndTakesAnyBytes) {
  const Rig rig;
  const std::string text = pattern(5000);
  const Bytes bytes{text.begin(), text.end()};
  std::vector<Source> sources;
  sources.push_back(Source::memory(pattern(5000)));
  sources.push_back(Source::memory(Bytes{bytes}));
  sources.push_back(Source::memory(bytes));
  sources.push_back(Source::memory(std::as_bytes(std::span{text})));
  const std::vector<std::string> over_freed_memory(8, std::string(5000, 'x'));
  for (Source& source : sources)
    EXPECT_TRUE(rig.get(rig.archive.store(std::move(source)).id) == text);

  // Held inside the string itself, so it moves with it.
  Source small = Source::memory(std::string{"abc"});
  EXPECT_EQ(rig.get(rig.archive.store(std::move(small)).id), "abc");
  EXPECT_EQ(rig.get(rig.archive.store(Source::memory("literal")).id), "literal");
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move,performance-move-const-arg)
TEST(Misuse, WhatWasMovedFromThrowsOrStillWorks) {
  Rig rig;
  Source source = Source::memory("data");
  const ObjectId id = rig.archive.store(std::move(source)).id;
  EXPECT_ERROR(invalid_argument, "Source was moved from", rig.archive.store(std::move(source)));

  std::string data;
  Sink sink = Sink::memory(data);
  rig.archive.retrieve(id, std::move(sink));
  EXPECT_ERROR(invalid_argument, "Sink was moved from", rig.archive.retrieve(id, std::move(sink)));

  Results results = rig.archive.query({});
  const Results taken = std::move(results);
  EXPECT_ERROR(invalid_argument, "moved from", results.next());

  const Client other = std::move(rig.archive);
  EXPECT_EQ(rig.get(id), "data");
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move,performance-move-const-arg)

TEST(Misuse, ResultsLoseNoRowToTakeOrToALookAtTheEnd) {
  const Rig rig{{.cells = 2}};
  const auto ids = rig.fill(10);
  for (const std::size_t page_size : {1, 3, 100}) {
    std::vector<ObjectId> got;
    std::string position;
    for (int turn = 0; turn < 4; ++turn) {
      Results results = rig.archive.query({}, {.page_size = page_size, .resume_from = position});
      EXPECT_TRUE(results.begin() != results.end());
      for (const Row& row : results | std::views::take(3)) got.push_back(row.id());
      EXPECT_EQ(results.begin() == results.end(), turn == 3);
      position = results.position();
    }
    EXPECT_EQ(got, ids);
  }

  Results results = rig.archive.query({});
  const auto first = results.begin();
  auto copy = first;
  EXPECT_EQ(first->id(), ids[0]);
  EXPECT_EQ((++copy)->id(), ids[1]);
  EXPECT_EQ((results | std::views::drop(2)).begin()->id(), ids[4]);
}

TEST(Misuse, WhatATemporaryGivesOutlivesIt) {
  const Rig rig;
  const std::string title(100, 't');
  const ObjectId id = rig.put("data", {{"dc.title", title}}).id;
  const auto& got = rig.archive.retrieve_metadata(id).get<std::string>("dc.title");
  const auto& through_value = rig.archive.retrieve_metadata(id).at("dc.title").as<std::string>();
  const auto found = rig.archive.retrieve_metadata(id).find("dc.title");
  const auto row = rig.archive.query(Query{}.select({"dc.title"})).next();

  const auto schema = [&] { return Client{rig.cell.address()}.schema(); };
  const auto fields = schema().fields();
  const auto& field = schema().at("dc.title");
  const auto pointer = schema().find("dc.title");

  const auto design = [] {
    return SchemaDesign{}.with_file(source_file("examples/schemas/archive.xml"));
  };
  const auto tables = design().tables();
  const auto& of_design = design().schema();

  const std::vector<std::string> over_freed_memory(100, std::string(100, 'x'));
  EXPECT_EQ(got, title);
  EXPECT_EQ(through_value, title);
  EXPECT_EQ(*found, title);
  EXPECT_EQ(row->at("dc.title"), title);
  EXPECT_EQ(*std::ranges::find(of_design.fields(), "dc.title", &Field::name), field);
  EXPECT_EQ(std::ranges::count(fields, "dc.title", &Field::name), 1);
  EXPECT_EQ(field.name, "dc.title");
  EXPECT_EQ(*pointer, field);
  EXPECT_EQ(schema().find("none"), nullptr);
  EXPECT_EQ(tables.back().columns, design().tables().back().columns);
  EXPECT_EQ(of_design.at("dc.title"), field);
}

TEST(Misuse, NumbersAndTimesCompareByValueWhateverTheirType) {
  EXPECT_GT(Value{1}, 0.5);
  EXPECT_LT(Value{0.5}, 1);
  EXPECT_LT(Value{1}, 1.5);
  EXPECT_EQ(Value{2}, 2.0);
  EXPECT_GT(Value{(std::int64_t{1} << 53) + 1}, 0x1p53);
  EXPECT_LT(Value{std::numeric_limits<std::int64_t>::max()}, 0x1p63);
  EXPECT_EQ(Value{1} <=> std::numeric_limits<double>::quiet_NaN(),
            std::partial_ordering::unordered);
  const Date day = 2008y / 6 / 10;
  EXPECT_LT(Value{std::chrono::sys_days{day} - 1ms}, day);
  EXPECT_LT(Value{day}, std::chrono::sys_days{day} + 1ms);
  EXPECT_NE(Value{1}, "1");
}

}  // namespace
}  // namespace st5800::test::misuse_test
