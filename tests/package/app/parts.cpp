// Uses st5800::mock and st5800::bulk, and catches what each of them throws.

#include <st5800/mock.hpp>
#include <st5800/sheet.hpp>
#include <st5800/stats.hpp>

#include <iostream>

using namespace st5800;

// No namespace of the library may make these names ambiguous.
Client client(const mock::Cell& cell) { return Client{cell.address()}; }
Query query() { return {}; }

int main() try {
  const mock::Cell cell;
  const Client archive = client(cell);
  archive.store(Source::memory("hello"));
  std::cout << "counted " << bulk::collect_stats(archive, query()).total.bytes << " bytes\n";

  try {
    mock::parse_fault("no_such_effect");
  } catch (const Error& error) {
    std::cout << "mock threw " << to_string(error.code()) << '\n';
  }
  bulk::read_sheet("no-such-sheet.csv", archive.schema());
} catch (const Error& error) {
  std::cout << "bulk threw " << to_string(error.code()) << '\n';
}
