// ClientOptions from text.

#include <st5800/options.hpp>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/transport/address.hpp"

#include <array>
#include <cstdlib>

namespace st5800 {
namespace {

using detail::quote;
using detail::refuse;

// Each reader's message follows the option's name.

template <typename Number>
Number number_in(std::string_view text, Number least, Number most) {
  const auto number = detail::parse_number<Number>(detail::trim(text));
  if (number && *number >= least && *number <= most) return *number;
  refuse("must be a {}number from {} to {}, not {}", std::is_integral_v<Number> ? "whole " : "",
         least, most, quote(text));
}

std::chrono::milliseconds seconds_in(std::string_view text, double least = 0.001) {
  constexpr double week = 7 * 24 * 3600;
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>{number_in(text, least, week)});
}

void add_addresses(ClientOptions& options, std::string_view list) {
  do {
    const std::string_view pair = detail::take_until(list, ',');
    std::string_view to = pair;
    const std::string_view from = detail::trim(detail::take_until(to, '='));
    if (from.empty() || detail::trim(to).empty()) {
      refuse("takes FROM=TO, such as 192.0.2.11:8080=localhost:9002, not {}", quote(pair));
    }
    const std::string cell = detail::transport::Address::parse(from).authority;
    std::erase_if(options.address_map, [&](const auto& entry) {
      return detail::transport::Address::parse(entry.first).authority == cell;
    });
    options.address_map.emplace(from, detail::trim(to));
  } while (!list.empty());
}

void add_gone_cells(ClientOptions& options, std::string_view list) {
  do {
    const std::string_view text = detail::trim(detail::take_until(list, ','));
    const auto id = detail::parse_number<std::uint8_t>(text);
    if (!id) refuse("takes a cell's id, from 0 to 255, not {}", quote(text));
    options.gone_cells.insert(*id);
  } while (!list.empty());
}

struct Setting {
  std::string_view name;
  void (*set)(ClientOptions& options, std::string_view text);
};

using Options = ClientOptions;
using Text = std::string_view;

constexpr std::array<Setting, 14> settings{{
    {"nodes", [](Options& to, Text text) { to.nodes = number_in(text, 1, 1024); }},
    {"requests_per_node",
     [](Options& to, Text text) { to.requests_per_node = number_in(text, 1, 25); }},
    {"retry_for", [](Options& to, Text text) { to.retry_for = seconds_in(text, 0); }},
    {"connect_timeout", [](Options& to, Text text) { to.timeouts.connect = seconds_in(text); }},
    {"stall_timeout", [](Options& to, Text text) { to.timeouts.stall = seconds_in(text); }},
    {"commit_timeout", [](Options& to, Text text) { to.timeouts.commit = seconds_in(text); }},
    {"query_timeout", [](Options& to, Text text) { to.timeouts.query = seconds_in(text); }},
    {"byte_limit",
     [](Options& to, Text text) {
       to.byte_limit = number_in<std::size_t>(text, 128, max_row_bytes);
     }},
    {"max_page_size",
     [](Options& to, Text text) { to.max_page_size = number_in(text, 1, 10'000'000); }},
    {"spool_dir", [](Options& to, Text text) { to.spool_directory = text; }},
    {"ca_file", [](Options& to, Text text) { to.ca_file = text; }},
    {"proxy", [](Options& to, Text text) { to.proxy = text; }},
    {"address_map", add_addresses},
    {"gone_cells", add_gone_cells},
}};

}  // namespace

void set_option(ClientOptions& options, std::string_view name, std::string_view text,
                std::string_view label) {
  std::string names;
  for (const Setting& setting : settings) {
    try {
      if (setting.name == name) return setting.set(options, text);
    } catch (const Error& error) {
      refuse("{} {}", label.empty() ? name : label, error.what());
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", setting.name);
  }
  refuse("there is no option {}; the options are {}", quote(name), names);
}

ClientOptions with_environment(ClientOptions options) {
  for (const Setting& setting : settings) {
    std::string variable = "ST5800_";
    for (const char c : setting.name) variable += c == '_' ? c : static_cast<char>(c - 'a' + 'A');
    const char* const text = std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0') set_option(options, setting.name, text, variable);
  }
  return options;
}

}  // namespace st5800
