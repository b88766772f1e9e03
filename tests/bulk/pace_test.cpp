// How many requests a run makes, and how many at once.

#include "sdk/support/files/file.hpp"
#include "tests/support/collections.hpp"

#include <gtest/gtest.h>

namespace st5800::test::pace_test {
namespace {

using namespace std::chrono_literals;
using mock::Operation;

class Pace : public BulkTest {
 protected:
  static void SetUpTestSuite() { raise_descriptor_limit(); }

  void fill(const mock::Cell& cell, int files) const {
    write_tree(tree, numbered_files(files));
    ASSERT_TRUE(bulk::ingest(Client{cell.address()}, tree).whole());
  }
};

TEST_F(Pace, RisesOnASlowCellUpToTheGovernorOrTheJobs) {
  mock::Cell cell{{.nodes = 2}};
  fill(cell, 120);
  cell.inject({.effect = mock::Effect::delay,
               .operation = Operation::retrieve,
               .count = mock::Fault::always,
               .delay = 300ms});
  cell.reset_counters();
  EXPECT_EQ(bulk::verify(Client{cell.address()}).done, 120U);
  EXPECT_GT(cell.counters().peak_requests, 20);
  EXPECT_LE(cell.counters().peak_requests, 50);

  cell.reset_counters();
  EXPECT_EQ(bulk::verify(Client{cell.address()}, {.run = {.jobs = 20}}).done, 120U);
  EXPECT_LE(cell.counters().peak_requests, 20);
}

TEST_F(Pace, TakesTheCellsInTurn) {
  const mock::Cell cell{{.cells = 3}};
  fill(cell, 60);
  std::vector<std::string> asked;
  const auto note = [&](const AttemptReport& attempt) {
    if (attempt.operation == "retrieve") asked.push_back(attempt.address);
  };
  const Client client{cell.address(), {.on_attempt = note}};
  const bulk::RunOptions one{.jobs = 1};
  for (const auto& run : std::vector<std::function<std::uint64_t()>>{
           [&] { return bulk::export_bag(client, bag, {.run = one}).done; },
           [&] { return bulk::verify(client, {.run = one}).done; },
           [&] { return bulk::mirror(client, archive.client, {.run = one}).done; }}) {
    asked.clear();
    ASSERT_EQ(run(), 60U);
    EXPECT_EQ(std::set(asked.begin(), asked.begin() + 3).size(), 3U);
  }
}

TEST_F(Pace, WhatIsUnchangedCostsNoRequestOfItsOwn) {
  mock::Cell cell;
  fill(cell, 100);
  const Client client{cell.address()};
  ASSERT_TRUE(bulk::mirror(client, archive.client).whole());
  ASSERT_TRUE(bulk::export_bag(client, bag).whole());
  for (const auto& run : std::vector<std::function<bulk::Summary()>>{
           [&] { return bulk::ingest(client, tree); },
           [&] { return bulk::export_bag(client, bag); },
           [&] { return bulk::mirror(client, archive.client); }}) {
    cell.reset_counters();
    EXPECT_EQ(run().unchanged, 100U);
    EXPECT_LT(cell.counters().requests, 30U);
  }
}

}  // namespace
}  // namespace st5800::test::pace_test
