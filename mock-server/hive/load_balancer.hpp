#pragma once

#include <st5800/mock.hpp>

#include "mock-server/hive/faults.hpp"
#include "mock-server/hive/monitor.hpp"
#include "mock-server/net/socket.hpp"

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace st5800::mock {

/// `hcb101` for node 0, as on a live cell.
std::string node_name(int node);

/// A connection, which has a thread to itself and stays on one node.
class Connection {
 public:
  Connection(Listener::Accepted accepted, int node)
      : socket_{accepted.descriptor, std::move(accepted.peer)}, node_{node} {}

  Socket& socket() noexcept { return socket_; }
  int node() const noexcept { return node_; }

 private:
  friend class LoadBalancer;
  enum class State { idle, waiting, served, administering };

  Socket socket_;
  const int node_;
  State state_ = State::idle;  // Guarded by the LoadBalancer's mutex.
  std::thread thread_;
};

/// A cell's switch, which has its one address. It shares connections among the nodes that are up,
/// and knows their load. Thread-safe.
class LoadBalancer {
 public:
  /// Sun's figure for the client threads that a node can take.
  static constexpr int requests_per_node = 25;
  /// What a process serves at once for a cell, if it is one node. That is four clients' share.
  static constexpr int requests_per_process = 100;

  struct Node {
    bool up = true;
    int connections = 0;
    int requests = 0;
    std::chrono::steady_clock::time_point busy_until{};  ///< With the bytes that it has moved.
  };

  /// Takes the port. Connections wait until start().
  LoadBalancer(CellId cell, int port, int most_requests, const Options& options,
               const Faults& faults, Monitor& monitor);
  ~LoadBalancer();

  const Endpoint& endpoint() const noexcept { return listener_.endpoint(); }

  int most_requests() const noexcept { return most_requests_; }

  /// `serve` runs on each connection's own thread.
  void start(std::function<void(Connection&)> serve);
  /// Takes no more connections.
  void close_port();
  /// Ends every connection in the ordinary way, which lets the last reply on each arrive.
  void close_connections();
  /// Resets every connection, and waits for the threads.
  void stop();

  /// Closes or opens the port, as the faults now require.
  void update_port();
  /// Throws invalid_argument for an unknown node.
  void set_node(int node, bool up);
  /// Gives the connections that were just reset a moment to close, so that their clients know.
  void await_resets();

  /// Counts a request in.
  void arrive(Connection& connection);
  /// Waits while the cell serves all that it can. Resets the connection if that lasts too long.
  void admit(Connection& connection);
  /// Counts the request out, if it is not already.
  void depart(Connection& connection);
  /// Until its next ordinary request, the connection is no load, and is not reset with the others.
  void exempt(Connection& connection);

  /// Waits for as long as the connection's node takes to move `bytes`, after those before them.
  void pace(Connection& connection, std::size_t bytes);

  bool out_of_threads(const Connection& connection) const;
  std::vector<Node> nodes() const;

 private:
  using Selector = std::function<bool(const Connection&)>;

  void accept_connections();
  void add_connection(Listener::Accepted accepted);
  void run(std::list<Connection>::iterator connection);
  std::optional<int> choose_node();
  void set_state(Connection& connection, Connection::State state);
  int count_live(const Selector& selects) const;
  void reset_connections(const Selector& selects);

  const CellId cell_;
  const int most_requests_;
  const Options& options_;
  const Faults& faults_;
  Monitor& monitor_;
  Listener listener_;
  const detail::File stop_signal_;
  std::function<void(Connection&)> serve_;

  mutable std::mutex mutex_;
  std::condition_variable closed_;
  std::list<Connection> connections_;
  std::vector<Node> nodes_;
  int next_node_ = 0;
  int requests_ = 0;  // Waiting or being served.
  int served_ = 0;
  bool listening_ = true;
  bool closed_for_good_ = false;
  std::thread finished_;  // Each thread that ends joins the one that ended before it.
  std::thread acceptor_;
};

}  // namespace st5800::mock
