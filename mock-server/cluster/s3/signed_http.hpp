#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::mock {

/// For a value in a URL's query.
std::string escape_url(std::string_view text);

/// HTTP requests with AWS's signature, over connections that are kept. Thread-safe.
class SignedHttp {
 public:
  struct Request {
    std::string_view method = "GET";
    std::string url{};
    std::string_view body{};
    std::string range{};                ///< `FIRST-LAST`.
    std::chrono::seconds patience{10};  ///< With no byte moving.
  };
  struct Reply {
    std::string failure{};  ///< Why there is no whole reply. Empty if there is one.
    bool timed_out = false;
    long status = 0;
    std::string body{};
    std::string etag{};
    std::string content_range{};
  };

  /// Takes its keys from the environment. Throws invalid_argument if that lacks them.
  SignedHttp();

  Reply send(const Request& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle take_handle();

  const std::string key_id_;
  const std::string secret_;
  const std::string token_;
  const std::string scope_;
  const std::string ca_file_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace st5800::mock
