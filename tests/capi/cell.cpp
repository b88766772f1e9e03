#include "tests/capi/cell.h"

#include <st5800/mock.hpp>

#include <fstream>
#include <sstream>

namespace {

std::unique_ptr<st5800::mock::Cell> cell;

}  // namespace

int cell_start(int nodes, int cells) {
  cell = std::make_unique<st5800::mock::Cell>(
      st5800::mock::Options{.nodes = nodes, .cells = cells, .quirks = true});
  std::ostringstream schema;
  schema << std::ifstream{ST5800_SOURCE_DIR "/tests/conformance/recordings/schema.xml"}.rdbuf();
  cell->extend_schema(schema.str());
  const std::string address = cell->address();
  return std::stoi(address.substr(address.rfind(':') + 1));
}

void cell_stop() { cell.reset(); }

int cell_inject(const char* fault) { return cell->inject(st5800::mock::parse_fault(fault)); }
int cell_fired(int fault) { return cell->fired(fault); }
void cell_clear_faults() { cell->clear_faults(); }
void cell_stop_node(int node) { cell->stop_node(node); }
void cell_extend_schema(const char* xml) { cell->extend_schema(xml); }
void cell_corrupt(const char* oid) { cell->corrupt(st5800::ObjectId::parse(oid)); }

CellCounts cell_counts() {
  const st5800::mock::Counters counters = cell->counters();
  return {.records = std::ssize(cell->records()),
          .requests = static_cast<long>(counters.requests),
          .peak_requests = counters.peak_requests,
          .largest_page = static_cast<long>(counters.largest_page),
          .largest_budget = static_cast<long>(counters.largest_budget)};
}

long throwing_callback(void* /*cookie*/, char* /*buffer*/, long /*length*/) {
  throw std::logic_error{"thrown by the program"};
}
