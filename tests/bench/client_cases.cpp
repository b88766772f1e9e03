#include "tests/bench/bench.hpp"
#include "tests/bench/contenders.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/process.hpp"

#include <st5800/client.hpp>

namespace st5800::bench {
namespace {

constexpr int many_threads = 400;

/// The SDK with its default settings.
class Ours final : public Contender {
 public:
  explicit Ours(const Client& archive) : archive_{archive} {}

  void store(const SystemRecord& record) override {
    const auto read = [&](std::uint64_t offset, std::span<char> buffer) {
      return read_object(record.size, offset, buffer);
    };
    archive_.store(Source::callback(record.size, read), fields_);
  }

  void retrieve(const SystemRecord& record) override {
    archive_.retrieve(record, Sink::callback([](std::string_view /*data*/) {}));
  }

  void read_rows() override {
    Results results = archive_.query(Query{}.require(five_names()));
    if (std::ranges::distance(results) != std::ptrdiff_t{page_rows} * page_count) {
      throw std::runtime_error{"rows are missing"};
    }
  }

 private:
  Client archive_;
  Metadata fields_ = five_fields(1);
};

struct Case {
  std::string name;
  std::string unit;
  double amount;  ///< In units, for each round.
  std::function<void(Contender&)> work;
  bool bound_by_digest = false;
};

void run_case(const Case& run, const std::vector<std::unique_ptr<Contender>>& contenders,
              const Settings& settings) {
  std::vector<Work> turns;
  turns.reserve(contenders.size() + 1);
  for (const auto& contender : contenders) turns.emplace_back([&] { run.work(*contender); });
  if (run.bound_by_digest) turns.emplace_back([] { digest_of(large_size); });
  const std::vector<double> seconds = race(settings.rounds, turns);

  const bool digest_is_slower = run.bound_by_digest && seconds.back() > seconds[1];
  const double baseline = digest_is_slower ? seconds.back() : seconds[1];
  settings.report({run.name, run.unit, run.amount / seconds[0], run.amount / baseline,
                   digest_is_slower ? "SHA-1 alone" : "bare libcurl", baseline / seconds[0],
                   contenders.size() > 2 ? std::optional{run.amount / seconds[2]} : std::nullopt});
}

/// `retrieve` is told the number of the thread that it is on.
void run_many_threads(const std::string& name, const std::function<void(int thread)>& retrieve,
                      const Settings& settings) {
  constexpr int count = 40'000;
  const auto with = [&](int threads) -> Trial {
    return
        [&, threads] { return in_threads(threads, count, [&](int i) { retrieve(i % threads); }); };
  };
  const std::vector<double> seconds = race_trials(settings.rounds, {with(many_threads), with(8)});
  settings.report({name, "retrieves/s", count / seconds[0], count / seconds[1], "8 threads",
                   seconds[1] / seconds[0]});
}

}  // namespace

void run_client_cases(const Settings& settings) {
  constexpr int repeats = 3000;
  const auto repeat = [](auto call, const SystemRecord& record, int times) {
    return [=](Contender& contender) {
      for (int i = 0; i < times; ++i) (contender.*call)(record);
    };
  };
  test::Process cell{{std::filesystem::read_symlink("/proc/self/exe"), "--serve"}};
  const SystemRecord small = record_of(small_size);
  const bool any_large = settings.wanted("store-1g") || settings.wanted("retrieve-1g");
  const SystemRecord large = record_of(any_large ? large_size : 0);
  const std::vector<Case> cases{
      {"store-1k", "stores/s", repeats, repeat(&Contender::store, small, repeats)},
      {"retrieve-1k", "retrieves/s", repeats, repeat(&Contender::retrieve, small, repeats)},
      {"store-1g", "MiB/s", large_size >> 20, repeat(&Contender::store, large, 1), true},
      {"retrieve-1g", "MiB/s", large_size >> 20, repeat(&Contender::retrieve, large, 1), true},
      {"rows", "rows/s", page_rows * page_count, &Contender::read_rows}};

  const int port = std::stoi(cell.read_line());
  const std::string address = "127.0.0.1:" + std::to_string(port);
  std::vector<std::unique_ptr<Contender>> contenders;
  contenders.push_back(std::make_unique<Ours>(Client{address}));
  contenders.push_back(make_baseline(port));
  if (!settings.peer.empty()) contenders.push_back(make_peer(settings.peer, port));
  for (const Case& run : cases) {
    if (settings.wanted(run.name)) run_case(run, contenders, settings);
  }
  if (settings.wanted("threads-400")) {
    Ours ours{Client{address, {.nodes = 16}}};
    run_many_threads(
        "threads-400", [&](int /*thread*/) { ours.retrieve(small); }, settings);
  }

  // What two of those cases reach with no SDK at all.
  if (settings.wanted("store-1k-floor")) {
    contenders.resize(2);
    contenders[0] = make_store_floor(port);
    Case run = cases[0];
    run.name = "store-1k-floor";
    run_case(run, contenders, settings);
  }
  if (settings.wanted("threads-400-floor")) {
    contenders.resize(many_threads);
    for (auto& contender : contenders) contender = make_baseline(port);
    run_many_threads(
        "threads-400-floor", [&](int thread) { contenders[thread]->retrieve(small); }, settings);
  }
}

}  // namespace st5800::bench
