#include "sdk/support/files/sorter.hpp"

#include "tests/support/helpers.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace st5800::test::sorter_test {
namespace {

using Entries = std::vector<std::string>;

Entries sorted_by(Sorter sorter, const Entries& entries) {
  for (const std::string& entry : entries) sorter.add(entry);
  Entries sorted;
  while (const auto entry = sorter.next()) sorted.emplace_back(*entry);
  EXPECT_EQ(sorter.next(), std::nullopt);
  return sorted;
}

Entries random_entries(std::size_t count) {
  std::mt19937 random{5800};
  Entries entries(count);
  for (std::string& entry : entries) {
    entry.resize(random() % 500 == 0 ? 40'000 : random() % 6);
    for (char& byte : entry) byte = static_cast<char>(random() % 4 * 85);
  }
  return entries;
}

TEST(Sorter, AgreesWithTheStandardSortInAnyMemoryAndToAnyLimit) {
  const TempDir directory;
  for (const std::size_t count : {0, 1, 5000}) {
    const Entries entries = random_entries(count);
    Entries expected = entries;
    std::ranges::sort(expected);
    for (const std::uint64_t limit : {9999, 3000, 20, 0}) {
      expected.resize(std::min<std::size_t>(expected.size(), limit));
      for (const std::size_t memory : {1, 30'000, 10'000'000}) {
        EXPECT_TRUE(sorted_by(Sorter{{directory.path(), limit, memory}}, entries) == expected)
            << count << ' ' << limit << ' ' << memory;
      }
    }
  }
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(Sorter, NeedsNoDiskForTheFirstFew) {
  const TempDir directory;
  Entries entries;
  for (int i = 99'999; i >= 10'000; --i) entries.push_back(std::to_string(i));
  EXPECT_EQ(sorted_by(Sorter{{directory / "absent", 2, 100'000}}, entries),
            (Entries{"10000", "10001"}));
}

TEST(Sorter, GivesNothingAfterItsDiskHasFailed) {
  const TempDir directory;
  Sorter sorter{{.spool_directory = directory / "late", .memory = 1}};
  EXPECT_ERROR(io, "spool file", sorter.add("a"));
  std::filesystem::create_directory(directory / "late");
  EXPECT_ERROR(io, "spool file", sorter.next());
}

}  // namespace
}  // namespace st5800::test::sorter_test
