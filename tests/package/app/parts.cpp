// Uses st5800::mock and st5800::bulk, and catches what each of them throws.

#include <st5800/mock.hpp>
#include <st5800/sheet.hpp>
#include <st5800/stats.hpp>

#include <iostream>

int main() try {
  const st5800::mock::Cell cell;
  const st5800::Client archive{cell.address()};
  archive.store(st5800::Source::memory("hello"));
  std::cout << "counted " << st5800::bulk::collect_stats(archive).total.bytes << " bytes\n";

  try {
    st5800::mock::parse_fault("no_such_effect");
  } catch (const st5800::Error& error) {
    std::cout << "mock threw " << to_string(error.code()) << '\n';
  }
  st5800::bulk::read_sheet("no-such-sheet.csv", archive.schema());
} catch (const st5800::Error& error) {
  std::cout << "bulk threw " << to_string(error.code()) << '\n';
}
