#include "examples/cli/command.hpp"
#include "examples/cli/each_id.hpp"
#include "examples/cli/inputs.hpp"

namespace st5800::cli {
namespace {

/// With the fields that the cell keeps of every record.
Record with_system_fields(Record record, Format format) {
  const SystemRecord& system = record.system;
  // As in a query, the time is a count of milliseconds. Only a table is for people.
  record.fields.emplace(fields::object_ctime,
                        format == Format::table ? Value{system.created}
                                                : Value{system.created.time_since_epoch().count()});
  record.fields.emplace(fields::object_hash, to_string(system.sha1));
  record.fields.emplace(fields::object_size, system.size);
  return record;
}

/// A row for each record, and a column for each field that any has.
Listing side_by_side(std::span<const Record> records) {
  std::set<std::string> names;
  for (const Record& record : records) {
    for (const auto& [name, value] : record.fields) names.insert(name);
  }
  Listing listing{record_columns({names.begin(), names.end()})};
  for (const Record& record : records) {
    Entries& row = listing.rows.emplace_back(Entries{record.system.id});
    for (const std::string& name : names) {
      const Value* const value = record.find(name);
      row.push_back(value != nullptr ? Entry{*value} : Entry{});
    }
  }
  return listing;
}

/// A row for each column of a listing that has one row.
Listing upright(const Listing& listing) {
  Listing turned{{"field", "value"}};
  for (std::size_t i = 0; i < listing.columns.size(); ++i) {
    turned.rows.push_back(
        {listing.columns[i], to_string(std::get<Value>(listing.rows.front()[i]))});
  }
  return turned;
}

struct MetaCommand : Command {
  MetaCommand()
      : Command{30,
                "meta",
                "Print all the fields of records",
                {"st5800 meta $OID", "st5800 query --current | xargs st5800 meta --format json"}} {}

  const Flag& oids = operand("OID", "One or more records", Occurs::at_least_once);

  Exit run() const override {
    const Format format = output_format();
    const std::vector<ObjectId> ids = read_ids(oids);
    const Client client = connect_for_objects();
    std::vector<Record> for_csv;  // Its heading needs the fields of them all.
    bool is_first = true;
    const Exit result = for_each_id<Record>(
        client, ids,
        [&](const ObjectId& id, const Context& context) {
          return with_system_fields(client.retrieve_metadata(id, context), format);
        },
        [&](const ObjectId& /*id*/, const Record& record) {
          if (format == Format::csv) return for_csv.push_back(record);
          const Listing listing = side_by_side({&record, 1});
          if (format == Format::table && !std::exchange(is_first, false)) print("\n");
          print_listing(format, format == Format::table ? upright(listing) : listing);
        });
    if (!for_csv.empty()) print_listing(format, side_by_side(for_csv));
    return result;
  }
} meta_command;

}  // namespace
}  // namespace st5800::cli
