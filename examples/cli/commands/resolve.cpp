#include <st5800/typed_text.hpp>

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace st5800::cli {
namespace {

/// Refuses all but an OID, which may be one of release 1.0.
void check_oid(std::string_view text, std::string_view place) {
  try {
    ObjectId::parse(text);
  } catch (const Error& error) {
    if (!error.detail().remedies.contains(Remedy::resolve)) refuse("{}{}", place, error.what());
  }
}

/// One OID a line. It may be a column that a spreadsheet saved, with quotes and a heading.
void read_oid_list(const std::string& argument, std::vector<std::string>& ids) {
  std::string text = read_argument(argument);
  std::ranges::replace(text, '\r', '\n');
  const std::set<std::string_view> headings{"id", "oid", "old_id"};
  std::size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    constexpr std::string_view padding = " \",;";
    const std::string plain = bulk::plain_text(detail::take_until(rest, '\n'));
    std::string_view line = plain;
    ++number;
    line.remove_prefix(std::min(line.find_first_not_of(padding), line.size()));
    line = line.substr(0, line.find_last_not_of(padding) + 1);
    if (line.empty() || headings.contains(detail::lower_case(std::string{line}))) continue;
    check_oid(line, fmt::format("{}, line {}: ", argument.substr(1), number));
    ids.emplace_back(line);
  }
}

/// What an OID of release 1.0 shares with the one that the upgrade gave its object.
Bytes lasting_part(const std::string& id) {
  constexpr std::size_t digits = 50;
  return detail::from_hex(std::string_view{id}.substr(id.size() - digits)).value();
}

/// Says why each of `ids` was not found.
void note_absent(const Client& client, const std::vector<std::string>& ids) {
  std::map<Bytes, std::optional<ObjectId>> withdrawals;
  for (const std::string& id : ids) withdrawals[lasting_part(id)];
  const bool linked = keeps_items(client.schema(interruptible()));
  if (linked) {
    const std::string time{fields::withdrawn};
    const std::string removed{fields::removed};
    for (const Row& row :
         client.query(Query{}.require({time, removed}), {.context = interruptible()})) {
      const Record record{{row.id()}, {{time, row.at(time)}, {removed, row.at(removed)}}};
      const Withdrawal withdrawal = withdrawal_of(record).value();
      for (const ObjectId& id : withdrawal.ids) {
        const auto wanted = withdrawals.find(lasting_part(to_string(id)));
        if (wanted != withdrawals.end()) wanted->second = row.id();
      }
    }
  }
  for (const std::string& id : ids) {
    const std::optional<ObjectId>& withdrawal = withdrawals.at(lasting_part(id));
    note(withdrawal ? fmt::format("{} was withdrawn; see {}", id, to_string(*withdrawal))
                    : fmt::format("{} is not in this hive", id));
  }
  if (linked) return;
  note("the cell's schema keeps no origins, so a copy may be here without being found");
  advise({Remedy::item_fields});
}

struct ResolveCommand : Command {
  ResolveCommand()
      : Command{65,
                "resolve",
                "Print this hive's OID for one from before a copy or an upgrade",
                {"st5800 resolve $OLD_OID", "st5800 resolve @oids.txt --format csv"}} {}

  const Flag& oids =
      operand("OID", "Of 60 or 56 digits; or @FILE, with one a line", Occurs::at_least_once);

  Exit run() const override {
    const Format format = output_format();
    std::vector<std::string> ids;
    for (const std::string& argument : oids.values) {
      if (argument.starts_with('@')) {
        read_oid_list(argument, ids);
      } else {
        check_oid(ids.emplace_back(bulk::plain_text(argument)), "");
      }
    }
    const Client client = connect_for_objects();
    const std::vector<std::optional<ObjectId>> found = client.resolve(ids, interruptible());

    // For `NEW=$(st5800 resolve $OID)`.
    const bool bare =
        format == Format::table && oids.values.size() == 1 && !oids.text().starts_with('@');
    Listing listing{bare ? record_columns({}) : std::vector<std::string>{"old_id", "id"}};
    std::vector<std::string> absent;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!found[i]) {
        absent.push_back(ids[i]);
      } else {
        listing.rows.push_back(bare ? Entries{*found[i]} : Entries{ids[i], *found[i]});
      }
    }
    if (!listing.rows.empty() || format == Format::csv) print_listing(format, listing);
    flush_output();
    if (absent.empty()) return Exit::done;
    note_absent(client, absent);
    return listing.rows.empty() ? Exit::not_found : Exit::partial;
  }
} resolve_command;

}  // namespace
}  // namespace st5800::cli
