#pragma once

#include "sdk/capi/boundary.hpp"

#include <array>

namespace st5800::detail::capi {

/// How a call ended, in the terms of the C API.
struct Status {
  hcerr_t code = HCERR_OK;
  int http_status = 200;
  int os_error = 0;
  int transport_error = 0;
  std::array<char, 4096> text{};  // Programs keep a pointer to it, so it never moves.
};

/// The status for the exception that is being handled.
Status current_status() noexcept;

}  // namespace st5800::detail::capi
