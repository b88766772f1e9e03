// Stores many objects from one thread, and exposes what the client did to Prometheus.
//
//     prometheus HOST:PORT FILE.prom
//
// It writes the text format to a file for node_exporter's textfile collector. A server would answer
// GET /metrics with Metrics::text() instead.

#include <st5800/st5800.hpp>

#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

namespace {

/// A node names itself, so its name could hold anything.
std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string{name} + "=\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    text += c >= ' ' && c <= '~' ? c : '?';
  }
  return text + '"';
}

class Metrics {
 public:
  void add(const st5800::AttemptReport& attempt) {
    using Seconds = std::chrono::duration<double>;
    const std::string operation = label("operation", attempt.operation);
    const std::string where =
        operation + ',' + label("cell", attempt.address) + ',' + label("node", attempt.node);
    const std::string outcome = label("outcome", attempt.error ? to_string(*attempt.error) : "ok");
    const double latency = Seconds{attempt.latency}.count();

    const std::lock_guard lock{mutex_};
    counters_["attempts"][where + ',' + outcome] += 1;
    counters_["sent_bytes"][where] += static_cast<double>(attempt.bytes_sent);
    counters_["received_bytes"][where] += static_cast<double>(attempt.bytes_received);
    counters_["queued_seconds"][operation] += Seconds{attempt.time_queued}.count();
    Histogram& histogram = latencies_[operation];
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (latency <= bounds[i]) ++histogram.within[i];
    }
    histogram.sum += latency;
    ++histogram.count;
  }

  std::string text() const {
    std::ostringstream out;
    out.precision(15);
    const std::lock_guard lock{mutex_};
    for (const auto& [name, series] : counters_) {
      out << "# TYPE st5800_" << name << "_total counter\n";
      for (const auto& [labels, value] : series) {
        out << "st5800_" << name << "_total{" << labels << "} " << value << '\n';
      }
    }
    constexpr std::string_view name = "st5800_latency_seconds";
    out << "# TYPE " << name << " histogram\n";
    for (const auto& [labels, histogram] : latencies_) {
      for (std::size_t i = 0; i < bounds.size(); ++i) {
        out << name << "_bucket{" << labels << ",le=\"" << bounds[i] << "\"} "
            << histogram.within[i] << '\n';
      }
      out << name << "_bucket{" << labels << ",le=\"+Inf\"} " << histogram.count << '\n'
          << name << "_sum{" << labels << "} " << histogram.sum << '\n'
          << name << "_count{" << labels << "} " << histogram.count << '\n';
    }
    return out.str();
  }

 private:
  static constexpr std::array bounds{0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0};

  struct Histogram {
    std::array<std::uint64_t, bounds.size()> within{};
    std::uint64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, double>> counters_;  // By name, and then by labels.
  std::map<std::string, Histogram> latencies_;
};

/// By a rename, so that the collector never reads half a file.
void publish(const std::string& text, const std::string& path) {
  std::ofstream draft;
  draft.exceptions(std::ios::failbit | std::ios::badbit);
  draft.open(path + ".part");
  draft << text;
  draft.close();
  std::filesystem::rename(path + ".part", path);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: prometheus HOST:PORT FILE.prom\n";
    return 2;
  }
  Metrics metrics;
  const st5800::Client archive{argv[1],
                               {.on_attempt = [&](const auto& attempt) { metrics.add(attempt); }}};

  st5800::AsyncClient async{archive};
  std::vector<st5800::Future<st5800::Stored>> stores;
  for (int page = 1; page <= 200; ++page) {
    stores.push_back(async.store(st5800::Source::memory("page " + std::to_string(page))));
  }
  for (const auto& store : stores) store.get();

  publish(metrics.text(), argv[2]);
  std::cout << "stored " << stores.size() << " objects\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
