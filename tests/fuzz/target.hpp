#pragma once

#include <st5800/error.hpp>
#include <st5800/schema.hpp>

#include <string_view>

/// Each fuzz target passes any bytes to code that reads them. It returns whether they were
/// accepted, and a promise that was broken escapes from it as an exception.
namespace st5800::fuzz {

/// A whole HTTP reply, with no chunk framing.
bool reply(std::string_view bytes);
/// The body of a request or reply, for every reader in sdk/wire.
bool document(std::string_view bytes);
bool query_text(std::string_view bytes);
bool schema_file(std::string_view bytes);
bool sheet(std::string_view bytes);

/// The schema of the recordings, which has a field of each type.
const Schema& recorded_schema();

void require(bool kept, std::string_view promise);

/// False if `step` refuses its input in the way that the SDK refuses a caller's.
template <typename Step>
bool accepts(Step step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    return false;
  }
}

}  // namespace st5800::fuzz
