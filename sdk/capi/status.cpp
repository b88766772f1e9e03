#include "sdk/capi/status.hpp"

#include <st5800/error.hpp>

#include <cstdio>
#include <cstring>

namespace st5800::detail::capi {
namespace {

// The libcurl codes that the C API tells apart.
enum Transport {
  proxy_not_resolved = 5,
  host_not_resolved = 6,
  not_connected = 7,
  partial_file = 18,
  timed_out = 28,
  got_nothing = 52,
  send_error = 55,
  receive_error = 56,
};

hcerr_t code_of_transport(int error) {
  switch (error) {
    case proxy_not_resolved:
    case host_not_resolved:
    case not_connected:
      return HCERR_CONNECTION_FAILED;
    case partial_file:
      return HCERR_PARTIAL_FILE;
    case got_nothing:
      return HCERR_CLIENT_GAVE_UP;
    case timed_out:
    case send_error:
    case receive_error:
      return HCERR_IO_ERR;
    default:
      return HCERR_PLATFORM_GENERAL_ERROR;
  }
}

hcerr_t code_of_exchange(const Error& error) {
  const ErrorDetail& detail = error.detail();
  const bool nonsense = error.code() == ErrorCode::protocol;
  // A node that is starting answers 404, which says nothing about the object.
  if (detail.http_status == 404 && !nonsense) return HCERR_CONNECTION_FAILED;
  if (detail.http_status >= 500) return HCERR_INTERNAL_SERVER_ERROR;
  if (detail.http_status > 200) return HCERR_BAD_REQUEST;
  if (nonsense) {
    return detail.may_have_stored ? HCERR_FAILED_TO_GET_SYSTEM_RECORD : HCERR_CLIENT_GAVE_UP;
  }
  if (detail.transport_error != 0) return code_of_transport(detail.transport_error);
  if (detail.may_have_stored) return HCERR_FAILED_TO_GET_SYSTEM_RECORD;
  return error.code() == ErrorCode::full ? HCERR_INTERNAL_SERVER_ERROR : HCERR_PARTIAL_FILE;
}

hcerr_t code_of(const Error& error) {
  switch (error.code()) {
    case ErrorCode::invalid_argument:
      return HCERR_BAD_REQUEST;
    case ErrorCode::not_found:
      // With no exchange, it is the OID's cell that is missing. Check-indexed says it with a 400.
      if (error.detail().http_status == 0) return HCERR_PLATFORM_GENERAL_ERROR;
      return error.detail().http_status == 404 ? HCERR_NO_SUCH_OBJECT : code_of_exchange(error);
    case ErrorCode::integrity:
      return HCERR_IO_ERR;
    case ErrorCode::io:
      return HCERR_FAILED_TO_WRITE_TO_FILE;
    case ErrorCode::busy:
      return HCERR_CLIENT_GAVE_UP;
    default:
      return code_of_exchange(error);
  }
}

void write_text(Status& status, const char* message, const char* cell_message = "") {
  // Programs look for the cell's own words, of which a message may have only the start.
  const bool quoted = std::strstr(message, cell_message) != nullptr;
  std::snprintf(status.text.data(), status.text.size(), "%s%s%s", message,
                quoted ? "" : "; the cell said: ", quoted ? "" : cell_message);
}

}  // namespace

hcerr_t current_code() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.code();
  } catch (const Error& error) {
    return code_of(error);
  } catch (const std::bad_alloc&) {
    return HCERR_OOM;
  } catch (...) {
    return HCERR_PLATFORM_GENERAL_ERROR;
  }
}

Status current_status() noexcept {
  Status status{.code = current_code(), .http_status = 0};
  try {
    throw;
  } catch (const Error& error) {
    const ErrorDetail& detail = error.detail();
    // What is now refused before it is sent, programs know as the cell's 400.
    status.http_status = error.code() == ErrorCode::invalid_argument ? 400 : detail.http_status;
    status.os_error = detail.os_error;
    status.transport_error = detail.transport_error;
    write_text(status, error.what(), detail.cell_message.c_str());
  } catch (const std::exception& error) {
    write_text(status, error.what());
  } catch (...) {
    write_text(status, "a callback threw an exception");
  }
  return status;
}

}  // namespace st5800::detail::capi
