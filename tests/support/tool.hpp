#pragma once

#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include "tests/support/assertions.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/process.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800::test {

using Words = std::vector<std::string>;

/// Runs the real `st5800` program against an embedded cell, in a directory of its own.
class ToolTest : public ::testing::Test {
 protected:
  /// The tool's journals, and what it remembers of hives, stay in that directory.
  ToolTest() { ::setenv("XDG_STATE_HOME", (directory / "state").c_str(), 1); }

  Process start(Words words, ProcessOptions options = {}) const {
    words.insert(words.begin(), program("st5800"));
    options.environment.emplace("ST5800_CELL", cell.address());
    options.directory = directory.path();
    return Process{std::move(words), options};
  }

  Outcome tool(Words words, ProcessOptions options = {}) const {
    return start(std::move(words), std::move(options)).wait();
  }

  /// Standard output of a run that must succeed with nothing on standard error.
  std::string output(Words words, ProcessOptions options = {}) const {
    const Outcome outcome = tool(std::move(words), std::move(options));
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  /// The OID of a new object.
  std::string store(Metadata metadata = {}, std::string_view data = "data") const {
    return to_string(client.store(Source::memory(data), std::move(metadata)).id);
  }

  mock::Cell cell{{.quirks = true}};
  Client client{cell.address()};
  TempDir directory;
};

/// Whether a program ended with `code`, and said `part` on standard error.
inline ::testing::AssertionResult ended(const Outcome& outcome, int code, std::string_view part) {
  if (outcome.exit_code == code) return holds(outcome.err, part);
  return ::testing::AssertionFailure() << "exit code " << outcome.exit_code << ", signal "
                                       << outcome.signal << ": " << outcome.err;
}

}  // namespace st5800::test
