#pragma once

#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"

#include <string>
#include <string_view>

namespace st5800::mock {

/// One request to an endpoint of the protocol. Its functions throw Failure for a bad request.
struct Call {
  Hive& hive;
  Member& cell;
  Connection& connection;
  Request& request;
  std::string_view handler;  ///< The Java class that a cell names in its reply.
  LogEntry entry;

  Operation operation() const noexcept { return entry.operation; }
  /// The request speaks protocol 1.1 or later.
  bool is_current() const;
  void require_current() const;

  std::string required_parameter(const std::string& name) const;
  void require_metadata_type() const;
  /// The parameter `id`.
  ObjectId id();

  /// Passes the body on. Returns only if it was whole, or a cell with quirks takes it for whole.
  void read_body(const Request::Receiver& receive) const;
  /// Adds a piece to a document, within max_document.
  static void append(std::string& document, std::string_view piece);

  /// Faults::fire() for this request.
  std::vector<Fault> fire(Stage stage, const std::function<bool(const Fault&)>& within = {});

  /// Counts the request as over. Call it before whatever tells the client so.
  void depart() const;
  /// Lists the request as answered. Call it before the client can see any reply.
  void record(std::string_view outcome);
  [[noreturn]] void reset();

  bool recorded = false;
};

/// What an endpoint has to say when all went well.
struct Answer {
  std::string_view content_type{};
  Content content{};
  std::uint64_t first = 0;                ///< The part of the content to send.
  std::uint64_t end = ~std::uint64_t{0};  ///< Both may lie past its size.
  std::string headers{};                  ///< Whole lines.
};

inline constexpr std::string_view octet_stream = "application/x-octet-stream";

}  // namespace st5800::mock
