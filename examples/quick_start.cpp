// Stores an object, finds it by its title, and fetches it.
//
//     st5800-cell &
//     quick_start localhost:8080

#include <st5800/st5800.hpp>

#include <iostream>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: quick_start HOST[:PORT]\n";
    return 2;
  }
  const st5800::Client archive{argv[1]};

  const auto stored = archive.store(st5800::Source::memory("Fog until noon, then fair."),
                                    {{"dc.title", "Harbour log"}});
  std::cout << "stored " << stored.size << " bytes as " << stored.id << '\n';

  for (const auto& row : archive.query(st5800::field("dc.title") == "Harbour log")) {
    std::string text;
    archive.retrieve(row.id(), st5800::Sink::memory(text));
    std::cout << row.id() << ": " << text << '\n';
  }
} catch (const st5800::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
