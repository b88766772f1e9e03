#pragma once

#include "sdk/capi/status.hpp"

#include <st5800/client.hpp>

#include <pthread.h>

#include <functional>
#include <optional>
#include <string>

namespace st5800::detail::capi {

/// Cancelling a thread unwinds it, which libcurl cannot bear, so that waits until the call is over.
class CancelShield {
 public:
  CancelShield() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~CancelShield() { ::pthread_setcancelstate(before_, nullptr); }
  CancelShield(const CancelShield&) = delete;
  CancelShield& operator=(const CancelShield&) = delete;

 private:
  int before_ = 0;
};

/// A session's client and status. Statements and result sets share it, so they may be freed in
/// any order.
class Connection {
 public:
  /// Fetches the schema.
  explicit Connection(std::string address);

  /// Runs a call that uses the network, and keeps how it ended as the status.
  hcerr_t run(const std::function<void(const Client&)>& call) noexcept;

  Status& status() { return status_; }
  const Schema& schema() const { return schema_; }
  /// The type of a field that the cell has just shown, which may be newer than the session.
  Type type_of(std::string_view name);

 private:
  const Client& client();

  std::string address_;
  ClientOptions options_;
  std::optional<std::chrono::seconds> low_speed_time_;
  std::optional<Client> client_;
  Schema schema_;
  Status status_;
};

/// The connection of a session handle.
const std::shared_ptr<Connection>& connection_of(hc_session_t* session);

}  // namespace st5800::detail::capi
