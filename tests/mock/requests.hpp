#pragma once

#include <st5800/mock.hpp>

#include "sdk/wire/documents.hpp"
#include "sdk/wire/page_reader.hpp"
#include "sdk/wire/values.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/raw_http.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <string>
#include <thread>

/// Requests for tests of the mock itself, which the SDK would refuse, retry or repair.
namespace st5800::test {

inline const std::string date_request = http_request("/get-date");
inline const std::string wants_descriptor = "Honeycomb-Multicell-Config-Version: -1.0\r\n";

inline std::string store_request(std::string_view data, const std::string& document) {
  return http_request(
      "/store-both?metadata-type=extended&metadata-length=" + std::to_string(document.size()),
      document + std::string{data});
}

inline std::string store_request(std::string_view data, const Metadata& metadata = {}) {
  return store_request(data, wire::write_metadata(metadata));
}

/// A request to an endpoint that takes an id.
inline std::string about(const std::string& path, const ObjectId& id, std::string_view headers = {},
                         std::optional<std::string_view> body = {}) {
  return http_request(path + "?metadata-type=extended&id=" + to_string(id), body, headers);
}

inline std::string query_request(const wire::Statement& statement, int page_size = -1) {
  return http_request(
      (statement.select.empty() ? "/query" : "/query-select") +
          ("?metadata-type=extended&binary=true&maxresults=" + std::to_string(page_size)),
      wire::write_statement(statement), "query-body-content: xml-in-body\r\n");
}

/// The content of a reply that must be a whole success.
inline std::string succeed(const std::string& address, std::string_view request) {
  const HttpMessage reply = ask(address, request);
  if (reply.status() != 200 || !reply.complete)
    throw std::runtime_error{"the mock said " + reply.start};
  return reply.content();
}

inline wire::Receipt store(const std::string& address, std::string_view data,
                           const Metadata& metadata = {}) {
  return wire::read_receipt(succeed(address, store_request(data, metadata)));
}

inline wire::Page find(const std::string& address,
                       const std::string& where = "system.object_size >= 0") {
  return wire::read_binary_page(succeed(address, query_request({where, {}, {}})), {});
}

/// For what the mock does after a client has gone. False if it takes a minute.
inline bool eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

}  // namespace st5800::test
