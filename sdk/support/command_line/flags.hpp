#pragma once

// The command lines of st5800 and st5800-cell. Link st5800_command_line.
//
// A command derives from FlagSet, and has a member for each flag, so that it can read only what it
// has declared:
//
//     const Flag& limit = flag("--limit", "N", "Stop after this many rows");

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"

#include <limits>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800::detail {

enum class Occurs { at_most_once, once, any_number, at_least_once };

/// A flag, or an operand if its name has no dash, with the text that the user gave for it.
struct Flag {
  std::string spelling;  ///< `--limit`, `-p,--param` or `FILE`.
  std::string form;      ///< What a flag takes, such as `N`. Empty for a switch or an operand.
  std::string help;
  Occurs occurs;
  std::string variable;  ///< The environment variable that stands in for an absent flag.

  /// For errors: the long name, or `variable` if the value came from there.
  std::string name = spelling.substr(spelling.find(',') + 1);
  std::vector<std::string> values{};

  bool given() const { return !values.empty(); }

  /// Empty if it is absent.
  std::string text() const { return given() ? values.back() : ""; }

  /// The same, but an empty value, as from an unset shell variable, does not pass for absent.
  std::string nonempty_text() const {
    if (given() && text().empty()) refuse("{} is empty; give it a value", name);
    return text();
  }

  /// What `read` makes of the text, or nothing if it is absent. An Error gets the flag's name.
  template <typename Read>
  auto as(Read read) const -> std::optional<decltype(read(text()))> {
    if (!given()) return std::nullopt;
    try {
      return read(text());
    } catch (const Error& error) {
      refuse("{}: {}", name, error.what());
    }
  }

  /// Nothing if it is absent. Refuses anything but a decimal number within the bounds.
  template <typename Number>
  std::optional<Number> number(Number least,
                               Number most = std::numeric_limits<Number>::max()) const {
    if (!given()) return std::nullopt;
    const auto number = parse_number<Number>(text());
    if (number && *number >= least && *number <= most) return number;
    refuse("{} must be a {}number from {} to {}, not '{}'", name,
           std::numeric_limits<Number>::is_integer ? "whole " : "", least, most, text());
  }

  /// The values of a flag that takes a name and a value with `=` between. Refuses a name given
  /// twice.
  std::map<std::string, std::string> pairs(std::string_view usage) const {
    std::map<std::string, std::string> pairs;
    for (const std::string& pair : values) {
      const std::size_t sign = pair.find('=');
      if (sign == 0 || sign == std::string::npos)
        refuse("{} takes {}, not '{}'", name, usage, pair);
      if (!pairs.emplace(pair.substr(0, sign), pair.substr(sign + 1)).second) {
        refuse("{} is given twice for {}", name, pair.substr(0, sign));
      }
    }
    return pairs;
  }
};

/// A program, or one of its commands. Its help lists the flags in the order of their declaration.
class FlagSet {
 public:
  /// `schema check` is a command of `schema`. `epilogue` ends the help.
  FlagSet(std::string name, std::string summary, std::vector<std::string> examples,
          std::string epilogue = "")
      : name_{std::move(name)},
        summary_{std::move(summary)},
        examples_{std::move(examples)},
        epilogue_{std::move(epilogue)} {}
  FlagSet(const FlagSet&) = delete;
  FlagSet& operator=(const FlagSet&) = delete;

  const Flag& flag(const char* spelling, const char* form, const char* help,
                   Occurs occurs = Occurs::at_most_once, const char* variable = "") {
    return flags_.emplace_back(Flag{spelling, form, help, occurs, variable});
  }
  const Flag& operand(const char* name, const char* help, Occurs occurs = Occurs::once) {
    return flag(name, "", help, occurs);
  }

 protected:
  /// For a program that does something with no command: its flags are for that alone.
  void keep_flags_from_commands() { shares_flags_ = false; }

 private:
  friend class CommandLineParser;

  std::string name_;
  std::string summary_;
  std::vector<std::string> examples_;
  std::string epilogue_;
  std::list<Flag> flags_;
  bool shares_flags_ = true;
};

struct CommandLine {
  std::string reply{};               ///< The help or the version, if that is all that is wanted.
  const FlagSet* command = nullptr;  ///< Null if none is named.
};

/// Fills in the flags of `program`, which may stand before or after a command, and those of the
/// command that `words` name. A command comes after its parent in `commands`. Refuses bad usage.
CommandLine parse_command_line(std::vector<std::string> words, FlagSet& program,
                               const std::vector<FlagSet*>& commands);

}  // namespace st5800::detail
