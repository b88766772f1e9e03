// The Python package against the same calls in C++. python_contender.py has its side.

#include "tests/bench/bench.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/process.hpp"

#include <fmt/format.h>

#include <sstream>

namespace st5800::bench {
namespace {

struct PythonCase {
  std::string name;
  std::string unit;
  int repeats;
  double amount;  ///< In units, for each repeat.
  SystemRecord record;
  Work in_cpp;
};

void race_python(const PythonCase& run, const std::string& address, const Settings& settings) {
  const std::string source = ST5800_SOURCE_DIR;
  double peak = 0;
  const Trial in_python = [&] {
    const test::Outcome outcome = test::run(
        {source + "/build-python/env/bin/python", source + "/tests/bench/python_contender.py",
         run.name, std::to_string(run.repeats), address, to_string(run.record.id)});
    double seconds = 0;
    if (!(std::istringstream{outcome.out} >> seconds >> peak))
      throw std::runtime_error{outcome.err};
    return seconds;
  };
  const Trial in_cpp = [&] {
    run.in_cpp();  // Untimed, as in Python: a virtual machine gives just-freed memory far faster.
    return seconds_for([&] {
      for (int i = 0; i < run.repeats; ++i) run.in_cpp();
    });
  };
  const std::vector<double> seconds = race_trials(settings.rounds, {in_python, in_cpp});
  const double amount = run.amount * run.repeats;
  settings.report({run.name, run.unit, amount / seconds[0], amount / seconds[1],
                   fmt::format("C++; Python's peak is {:.0f} MiB", peak), seconds[1] / seconds[0]});
}

}  // namespace

void run_python_cases(const Settings& settings) {
  const std::array names{"python-retrieve-1k", "python-rows", "python-retrieve-1g",
                         "python-stream-1g", "python-store-1g"};
  if (std::ranges::count_if(names, settings.named) == 0) return;
  test::Process cell{{std::filesystem::read_symlink("/proc/self/exe"), "--serve"}};
  const std::string address = "127.0.0.1:" + cell.read_line();
  const Client archive{address};
  const SystemRecord small = record_of(small_size);
  const SystemRecord large = record_of(large_size);
  const auto fetch = [&](const SystemRecord& record) {
    std::string data;
    archive.retrieve(record, Sink::memory(data));
    return data;
  };
  const std::string held = settings.named(names[4]) ? fetch(large) : "";
  const auto discard = [](std::string_view /*data*/) {};
  constexpr double mebibytes = large_size >> 20;
  const std::vector<PythonCase> cases{
      {names[0], "retrieves/s", 5000, 1, small, [&] { fetch(small); }},
      {names[1], "rows/s", 5, page_rows * page_count, small,
       [&] { std::ignore = std::ranges::distance(archive.query(Query{}.require(five_names()))); }},
      {names[2], "MiB/s", 1, mebibytes, large, [&] { fetch(large); }},
      {names[3], "MiB/s", 1, mebibytes, large,
       [&] { archive.retrieve(large, Sink::callback(discard)); }},
      {names[4], "MiB/s", 1, mebibytes, large, [&] { archive.store(Source::memory(held)); }}};
  for (const PythonCase& run : cases) {
    if (settings.named(run.name)) race_python(run, address, settings);
  }
}

}  // namespace st5800::bench
