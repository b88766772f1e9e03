#pragma once

#include <st5800/client.hpp>

#include "tests/support/raw_http.hpp"
#include "tests/support/services.hpp"

#include <gtest/gtest.h>

#include <sstream>

/// For tests in which one hive must have just what another has.
namespace st5800::test {

/// All that a client can learn of each record that a query finds.
using Contents = std::map<ObjectId, std::tuple<SystemRecord, std::string, std::string>>;

inline Contents contents_of(const std::string& address, const Query& query = {}) {
  const Client client{address};
  Contents contents;
  for (const Row& row : client.query(query)) {
    auto& [system, document, data] = contents[row.id()];
    const RawRecord raw = client.retrieve_raw_metadata(row.id());
    system = raw.system;
    document = raw.document;
    client.retrieve(row.id(), Sink::memory(data));
  }
  return contents;
}

inline std::string page_of(const std::string& address, const std::string& path) {
  return ask(address, "GET " + path + " HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").body;
}

/// The sum of the metrics whose lines begin so.
inline double metric(const std::string& address, std::string_view name) {
  std::istringstream lines{page_of(address, "/metrics")};
  double sum = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) sum += std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

/// Shared data counts once.
inline double data_bytes(const std::string& address) {
  return metric(address, "st5800_cell_data_bytes");
}

inline Outcome run_cell(const std::vector<std::string>& arguments,
                        const ProcessOptions& options = {}) {
  return run(std::vector<std::string>{program("st5800-cell")} + arguments, options);
}

/// Whether a program ended with `code`, and said `part` on either stream.
inline ::testing::AssertionResult said(const Outcome& outcome, int code, std::string_view part) {
  const std::string text = outcome.out + outcome.err;
  if (outcome.exit_code == code && text.find(part) != text.npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "exit code " << outcome.exit_code << ": " << text;
}

}  // namespace st5800::test
