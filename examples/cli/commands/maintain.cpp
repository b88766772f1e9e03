// rm and reindex.

#include <st5800/catalogue.hpp>
#include <st5800/corrections.hpp>

#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/each_id.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <set>

namespace st5800::cli {
namespace {

void note_remains(const bulk::Remains& remains) {
  for (const ObjectId& item : remains.unguarded) {
    note(fmt::format(
        "the withdrawal of the item {} is gone, so an ingest or a copy can bring the item back",
        to_string(item)));
  }
  if (remains.records.empty()) return;
  note("these records remain, and are other versions of what was deleted or have its data:");
  note_records(remains.records);
  if (remains.more) note("  and more");
  note(
      "hint: `st5800 withdraw OID` deletes every version of an item, and keeps it from coming "
      "back");
}

struct RmCommand : Command {
  RmCommand()
      : Command{50,
                "rm",
                "Delete records; data goes with the last that shares it",
                {"st5800 rm $OID",
                 "st5800 query \"dc.type = 'draft'\" | xargs --no-run-if-empty st5800 rm"}} {}

  const Flag& oids = operand("OID", "One or more records", Occurs::at_least_once);
  const Flag& fields = fields_flag(*this);

  Exit run() const override {
    const std::vector<ObjectId> ids = read_ids(oids);
    const bulk::FieldMap map = read_fields(fields);
    const Client client = connect_for_objects();

    if (!map.empty())
      bulk::describe_file(client.schema(interruptible()), "", {}, map);  // Checks it.

    // Not knowing what remains neither stops the deletes nor changes their exit code.
    std::string unknown;
    const auto look = [&](const auto& step) {
      try {
        if (unknown.empty()) step();
      } catch (const Error& error) {
        throw_if_interrupted();
        unknown = error.what();
      }
    };
    std::vector<bulk::Outline> records;
    look([&] { records = bulk::outline(client, ids, map, interruptible()); });

    std::set<ObjectId> deleted;
    std::string unnoted;
    const Exit result = for_each_id<std::string>(
        client, ids,
        [&](const ObjectId& id, const Context& context) {
          return bulk::remove_record(client, id, context);
        },
        [&](const ObjectId& id, const std::string& fault) {
          deleted.insert(id);
          if (!fault.empty()) unnoted = fault;
        });
    if (!unnoted.empty()) note("a catalogue will take what is deleted for lost: " + unnoted);
    if (deleted.empty()) return result;

    std::erase_if(records, [&](const auto& record) { return !deleted.contains(record.system.id); });
    look([&] { note_remains(bulk::find_remains(client, records, map, interruptible())); });
    if (!unknown.empty()) note("cannot tell whether other versions remain: " + unknown);
    return result;
  }
} rm_command;

struct ReindexCommand : Command {
  ReindexCommand()
      : Command{60,
                "reindex",
                "Have the cell index records that queries miss",
                {"st5800 reindex $OID"}} {}

  const Flag& oids = operand("OID", "One or more records", Occurs::at_least_once);

  Exit run() const override {
    const Format format = output_format();
    const std::vector<ObjectId> ids = read_ids(oids);
    const Client client = connect_for_objects();
    Listing listing{record_columns({"state"})};
    const Exit result = for_each_id<IndexState>(
        client, ids,
        [&](const ObjectId& id, const Context& context) {
          return client.check_indexed(id, context);
        },
        [&](const ObjectId& id, IndexState state) {
          if (state == IndexState::not_indexed) {
            throw Error{ErrorCode::incomplete,
                        "the cell could not index " + to_string(id) + "; try again later"};
          }
          listing.rows.push_back(
              {id, Value{state == IndexState::indexed_now ? "indexed now" : "already indexed"}});
        });
    if (!listing.rows.empty()) print_listing(format, listing);
    return result;
  }
} reindex_command;

}  // namespace
}  // namespace st5800::cli
