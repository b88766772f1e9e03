#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace st5800::test {

inline ::testing::AssertionResult holds(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << part << "' is not in: " << text.substr(0, 2000);
}

}  // namespace st5800::test
