// Builds queries, and shows what they cost against the cell's limit of 8000 bytes of values.
//
//     st5800-cell &
//     query_budget localhost:8080

#include <st5800/st5800.hpp>

#include <chrono>
#include <iostream>
#include <string>
#include <vector>

namespace {

void show(const st5800::Client& archive, const st5800::Condition& condition) {
  const auto query = st5800::Query{condition}.select({"dc.title"});
  const st5800::Budget budget = archive.budget(query);
  std::cout << "bytes: " << budget.bytes << ", requests: " << budget.requests << '\n';
  if (budget.requests == 0) {
    std::cout << "  refused: " << budget.refusal << '\n';
    return;
  }
  for (const auto& row : archive.query(query)) std::cout << "  " << row.at("dc.title") << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace std::chrono_literals;
  using st5800::field;

  if (argc != 2) {
    std::cerr << "usage: query_budget HOST[:PORT]\n";
    return 2;
  }
  const st5800::Client archive{argv[1]};
  archive.store(st5800::Source::memory("a photograph"), {{"dc.title", "O'Brien's quay"},
                                                         {"dc.identifier", "plate-1912"},
                                                         {"dc.date", 1912y / 4 / 10}});

  // Values are bound, so none needs quoting.
  show(archive, field("dc.title").starts_with("O'Brien") && field("dc.date") < 1914y / 7 / 28);

  // A list that is over the limit runs as several requests, and gives one answer.
  std::vector<st5800::Value> plates;
  for (int n = 1000; n < 3000; ++n) plates.emplace_back("plate-" + std::to_string(n));
  show(archive, field("dc.identifier").in(plates));

  // These values must all be in one request. They do not fit, so the query is never sent.
  show(archive, field("file.path").between(std::string(2500, 'a'), std::string(2500, 'z')));
} catch (const st5800::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
