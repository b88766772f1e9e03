#include "mock-server/hive/load_balancer.hpp"

#include "sdk/support/errors.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <limits>

namespace st5800::mock {

using namespace std::chrono_literals;

std::string node_name(int node) { return fmt::format("hcb{}", 101 + node); }

LoadBalancer::LoadBalancer(CellId cell, int port, int most_requests, const Options& options,
                           const Faults& faults, Monitor& monitor)
    : cell_{cell},
      most_requests_{most_requests},
      options_{options},
      faults_{faults},
      monitor_{monitor},
      listener_{options.host, port},
      stop_signal_{::eventfd(0, EFD_CLOEXEC), "eventfd"},
      nodes_(options.nodes) {
  if (stop_signal_.descriptor() < 0) detail::throw_errno("create", stop_signal_.path());
}

LoadBalancer::~LoadBalancer() { stop(); }

void LoadBalancer::start(std::function<void(Connection&)> serve) {
  serve_ = std::move(serve);
  update_port();
  acceptor_ = std::thread{[this] { accept_connections(); }};
}

void LoadBalancer::close_port() {
  const std::scoped_lock lock{mutex_};
  closed_for_good_ = true;
  listener_.stop_listening();
}

void LoadBalancer::close_connections() {
  std::unique_lock lock{mutex_};
  for (Connection& connection : connections_) connection.socket_.stop_reading();
  closed_.wait_for(lock, 1s, [&] { return connections_.empty(); });
}

void LoadBalancer::stop() {
  if (!acceptor_.joinable()) return;
  ::eventfd_write(stop_signal_.descriptor(), 1);
  acceptor_.join();

  std::unique_lock lock{mutex_};
  for (Connection& connection : connections_) connection.socket_.abort();
  closed_.wait(lock, [&] { return connections_.empty(); });
  if (finished_.joinable()) finished_.join();
}

void LoadBalancer::accept_connections() {
  std::array<pollfd, 2> watched{
      {{stop_signal_.descriptor(), POLLIN, 0}, {listener_.descriptor(), POLLIN, 0}}};
  while (watched[0].revents == 0) {
    if (auto accepted = listener_.accept()) {
      add_connection(std::move(*accepted));
      ::poll(watched.data(), 1, 0);
    } else if (errno == EAGAIN) {
      ::poll(watched.data(), 2, -1);
    } else {
      // The port is closed until a time on a clock that may not be the real one, or the process is
      // out of descriptors.
      ::poll(watched.data(), 1, 10);
      update_port();
    }
  }
}

void LoadBalancer::add_connection(Listener::Accepted accepted) {
  const std::scoped_lock lock{mutex_};
  monitor_.count_connection();
  // With every node down, the connection is reset only once it proves not to be for control.
  const int node = choose_node().value_or(0);
  const auto connection = connections_.emplace(connections_.end(), std::move(accepted), node);
  const auto turn_away = [&] {
    connection->socket_.abort();
    connections_.erase(connection);
  };
  if (!listening_) return turn_away();
  try {
    connection->thread_ = std::thread{[this, connection] { run(connection); }};
  } catch (const std::system_error&) {
    return turn_away();
  }
  ++nodes_[node].connections;
  monitor_.raise(&Counters::peak_connections, static_cast<int>(connections_.size()),
                 [&] { return count_live([](const Connection&) { return true; }); });
}

void LoadBalancer::run(std::list<Connection>::iterator connection) {
  try {
    serve_(*connection);
  } catch (const Disconnect&) {
    // The ordinary end of a connection that is closed or reset from this side.
  } catch (const std::exception&) {
    connection->socket_.abort();
  }
  std::unique_lock lock{mutex_};
  set_state(*connection, Connection::State::idle);
  --nodes_[connection->node_].connections;
  std::thread previous = std::exchange(finished_, std::move(connection->thread_));
  connections_.erase(connection);
  closed_.notify_all();
  lock.unlock();
  if (previous.joinable()) previous.join();
}

// The least loaded, in rotation: a client that reconnects meets another node.
std::optional<int> LoadBalancer::choose_node() {
  std::optional<int> best;
  int least = std::numeric_limits<int>::max();
  for (int step = 0; step < options_.nodes && least > 0; ++step) {
    const int node = (next_node_ + step) % options_.nodes;
    if (!nodes_[node].up) continue;
    const int load = count_live([&](const Connection& one) { return one.node_ == node; });
    if (load >= least) continue;
    best = node;
    least = load;
  }
  if (best) next_node_ = *best + 1;
  return best;
}

// A client's close can be ahead of the thread that will notice it, so this asks the kernel.
int LoadBalancer::count_live(const Selector& selects) const {
  std::vector<const Socket*> sockets;
  for (const Connection& connection : connections_) {
    if (connection.state_ != Connection::State::administering && selects(connection)) {
      sockets.push_back(&connection.socket_);
    }
  }
  return Socket::count_open(sockets);
}

void LoadBalancer::reset_connections(const Selector& selects) {
  for (Connection& connection : connections_) {
    if (connection.state_ != Connection::State::administering && selects(connection)) {
      connection.socket_.abort();
    }
  }
}

void LoadBalancer::await_resets() {
  std::unique_lock lock{mutex_};
  closed_.wait_for(lock, 2s, [&] {
    return std::ranges::none_of(connections_,
                                [](const Connection& one) { return one.socket_.aborted(); });
  });
}

void LoadBalancer::update_port() {
  const std::scoped_lock lock{mutex_};
  if (closed_for_good_) return;
  const bool refusing = faults_.refusing(cell_);
  if (refusing && listening_) {
    listening_ = false;
    listener_.stop_listening();
    reset_connections([](const Connection&) { return true; });
  } else if (!refusing && !listening_) {
    listening_ = listener_.listen();
  }
}

void LoadBalancer::set_node(int node, bool up) {
  if (node < 0 || node >= options_.nodes) {
    detail::refuse("there is no node {}; the nodes are 0 to {}", node, options_.nodes - 1);
  }
  const std::scoped_lock lock{mutex_};
  nodes_[node].up = up;
  if (!up) reset_connections([&](const Connection& one) { return one.node_ == node; });
}

void LoadBalancer::set_state(Connection& connection, Connection::State state) {
  using State = Connection::State;
  const auto tally = [&](int change) {
    if (connection.state_ == State::served) served_ += change;
    if (connection.state_ == State::served || connection.state_ == State::waiting) {
      requests_ += change;
      nodes_[connection.node_].requests += change;
    }
  };
  tally(-1);
  connection.state_ = state;
  tally(+1);
}

void LoadBalancer::arrive(Connection& connection) {
  const std::scoped_lock lock{mutex_};
  if (!listening_ || !nodes_[connection.node_].up) connection.socket_.abort();
  if (connection.socket_.aborted()) throw Disconnect{};
  set_state(connection, Connection::State::waiting);
  // The connections may have been open since before the counters were reset.
  monitor_.raise(&Counters::peak_connections, static_cast<int>(connections_.size()),
                 [&] { return count_live([](const Connection&) { return true; }); });
  monitor_.raise(&Counters::peak_requests, requests_, [&] {
    return count_live([](const Connection& one) { return one.state_ != Connection::State::idle; });
  });
}

void LoadBalancer::admit(Connection& connection) {
  const auto end = std::chrono::steady_clock::now() + options_.overload_timeout;
  while (true) {
    {
      const std::scoped_lock lock{mutex_};
      if (served_ < most_requests_) {
        return set_state(connection, Connection::State::served);
      }
    }
    if (std::chrono::steady_clock::now() >= end) {
      depart(connection);
      connection.socket_.reset();
    }
    // Coming back later, rather than being woken, is what makes an overloaded cell slow.
    connection.socket_.pause(50ms);
  }
}

void LoadBalancer::depart(Connection& connection) {
  const std::scoped_lock lock{mutex_};
  set_state(connection, Connection::State::idle);
}

void LoadBalancer::exempt(Connection& connection) {
  const std::scoped_lock lock{mutex_};
  set_state(connection, Connection::State::administering);
}

void LoadBalancer::pace(Connection& connection, std::size_t bytes) {
  if (!options_.node_rate) return;
  using std::chrono::steady_clock;
  const std::chrono::duration<double> takes{static_cast<double>(bytes) /
                                            static_cast<double>(*options_.node_rate)};
  std::unique_lock lock{mutex_};
  const steady_clock::time_point now = steady_clock::now();
  steady_clock::time_point& until = nodes_[connection.node_].busy_until;
  // A pause overshoots, so the node may catch up a little.
  until = std::max(until, now - 10ms) + std::chrono::ceil<steady_clock::duration>(takes);
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(until - now);
  lock.unlock();
  connection.socket_.pause(wait);
}

bool LoadBalancer::out_of_threads(const Connection& connection) const {
  if (!options_.threads_per_node) return false;
  const std::scoped_lock lock{mutex_};
  const int threads = *options_.threads_per_node;
  return nodes_[connection.node_].connections > threads &&
         count_live([&](const Connection& one) { return one.node_ == connection.node_; }) > threads;
}

std::vector<LoadBalancer::Node> LoadBalancer::nodes() const {
  const std::scoped_lock lock{mutex_};
  return nodes_;
}

}  // namespace st5800::mock
