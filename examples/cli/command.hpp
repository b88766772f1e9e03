#pragma once

#include "examples/cli/failure.hpp"
#include "sdk/support/bytes.hpp"

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800::cli {

/// A flag, or an operand if its name has no dash.
struct Parameter {
  std::string name{};   ///< `--limit`, or `FILE`. Arguments knows it by this name.
  std::string value{};  ///< What a flag takes, such as `N`. Empty for a switch or an operand.
  std::string help{};
  std::string alias{};  ///< A flag's short form.
  bool required = false;
  bool repeats = false;
  std::string variable{};  ///< The environment variable that stands in for an absent flag.
};

/// What the user gave for a command's parameters and for the global flags, as text.
class Arguments {
 public:
  struct Given {
    std::string source{};  ///< The flag or environment variable, for errors.
    std::vector<std::string> values{};
  };

  void set(const std::string& name, Given given) { given_[name] = std::move(given); }

  bool has(std::string_view name) const { return given_.contains(name); }

  /// Empty if it is absent.
  std::vector<std::string> all(std::string_view name) const {
    return has(name) ? given_.find(name)->second.values : std::vector<std::string>{};
  }
  std::string text(std::string_view name) const { return has(name) ? all(name).back() : ""; }

  /// Nothing if it is absent. Refuses anything but a decimal number within the bounds.
  template <typename Number>
  std::optional<Number> number(std::string_view name, Number least,
                               Number most = std::numeric_limits<Number>::max()) const {
    if (!has(name)) return std::nullopt;
    const auto number = detail::parse_number<Number>(text(name));
    if (number && *number >= least && *number <= most) return number;
    refuse("{} must be a {}number from {} to {}, not '{}'", given_.find(name)->second.source,
           std::numeric_limits<Number>::is_integer ? "whole " : "", least, most, text(name));
  }

  /// The values of a flag that takes `form`, such as `NAME=FIELD`. Refuses a name given twice.
  std::map<std::string, std::string> pairs(std::string_view name, std::string_view form) const {
    std::map<std::string, std::string> pairs;
    for (const std::string& pair : all(name)) {
      const std::size_t sign = pair.find('=');
      if (sign == 0 || sign == std::string::npos) refuse("{} takes {}, not '{}'", name, form, pair);
      if (!pairs.emplace(pair.substr(0, sign), pair.substr(sign + 1)).second) {
        refuse("{} is given twice for {}", name, pair.substr(0, sign));
      }
    }
    return pairs;
  }

 private:
  std::map<std::string, Given, std::less<>> given_;
};

/// To add a command, describe it in a file under commands/ and list it in main.cpp.
struct Command {
  std::string name{};  ///< `schema check` is a command of `schema`, which must be listed before it.
  std::string summary{};
  std::vector<Parameter> parameters{};
  std::vector<std::string> examples{};
  /// Returns how it went, or throws Error.
  Exit (*run)(const Arguments& arguments) = nullptr;
};

}  // namespace st5800::cli
