#pragma once

#include "mock-server/net/http.hpp"
#include "mock-server/webdav/tree.hpp"

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace st5800::mock {

/// An error reply. what() is its text.
class Refusal : public std::runtime_error {
 public:
  /// `status` is a literal, such as "404 Not Found". `headers` are whole lines.
  Refusal(std::string_view status, const std::string& message, std::string_view headers = {})
      : std::runtime_error{message},
        status_{status},
        headers_{std::make_shared<std::string>(headers)} {}

  std::string_view status() const noexcept { return status_; }
  const std::string& headers() const noexcept { return *headers_; }

 private:
  std::string_view status_;
  std::shared_ptr<const std::string> headers_;  // Shared, so that copying cannot throw.
};

/// One request under `/webdav`, and its reply in ordinary HTTP.
struct Exchange {
  Hive& hive;
  Member& cell;
  Connection& connection;
  Request& request;
  Tree tree;
  bool has_answered = false;

  /// Throws Refusal unless the whole body has come.
  void read_body(const Request::Receiver& receive) const;

  using Write = std::function<void(std::string_view)>;
  /// Sends a reply whose body is what `produce` writes, which is not called for a HEAD. Without a
  /// `size`, the body is chunked. `headers` are whole lines.
  void answer(std::string_view status, std::string_view headers,
              std::optional<std::uint64_t> size = 0,
              const std::function<void(const Write&)>& produce = {});
};

// The methods that read. Each sends its reply, or throws before it has begun.
void get_file(Exchange& exchange, const Resource& file);
void get_folder(Exchange& exchange, const Resource& folder);
void propfind(Exchange& exchange, const Resource& target);

/// Throws Refusal unless the request's `If-Match` and `If-None-Match` let it change or read `file`.
/// False if a GET or HEAD is to be answered with 304.
bool check_conditions(const Request& request, const Record& file);

}  // namespace st5800::mock
