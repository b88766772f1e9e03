// put and annotate.

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/progress.hpp"
#include "examples/cli/system/files.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <memory>

namespace st5800::cli {
namespace {

Source open_source(const std::string& name) {
  if (!can_block(name)) return Source::file(name);
  return Source::callback([file = std::make_shared<detail::File>(open_input(name))](
                              std::span<char> buffer) { return read_some(*file, buffer); });
}

Exit announce(const Stored& stored, Format format) {
  const std::string id = to_string(stored.id);
  if (!stored.indexed) {
    note("warning: the record is stored but not indexed, so queries miss it; run: st5800 reindex " +
         id);
  }
  for (const ObjectId& duplicate : stored.possible_duplicates) {
    note("warning: a reply was lost, and this is a possible duplicate: " + to_string(duplicate));
  }
  if (stored.unsettled_attempts > 0) {
    note("warning: a reply was lost, so the cell may hold a duplicate that is not indexed yet");
  }
  try {
    print_listing(format, {record_columns({}), {{stored.id}}});
    flush_output();
  } catch (...) {
    note("the record is stored, as " + id);  // Without its OID it might never be found again.
    throw;
  }
  return Exit::done;
}

Stored store(const Client& client, Source source, Metadata metadata) {
  ProgressBar bar{"storing"};
  return client.store(std::move(source), std::move(metadata),
                      {.progress = bar.callback(), .context = interruptible()});
}

struct PutCommand : Command {
  PutCommand()
      : Command{10,
                "put",
                "Store a file, and print its OID",
                {"st5800 put harbour.tif -m dc.title=Harbour -m dc.date=1912-04-10",
                 "tar c letters | st5800 put - -m file.name=letters.tar"}} {}

  const Flag& file = operand("FILE", "The file, or - for standard input");
  const Flag& pairs = metadata_flag(*this, Occurs::any_number);

  Exit run() const override {
    const Format format = output_format();
    Metadata metadata = read_metadata(pairs);
    const Client client = connect();
    const Exit result =
        announce(store(client, open_source(file.text()), std::move(metadata)), format);
    try {
      Context brief = interruptible();
      brief.deadline = std::chrono::steady_clock::now() + std::chrono::seconds{5};
      keep_track_of_cells(client, brief);
    } catch (const Error& error) {
      report(error);  // The object is stored, and the exit code must say so.
    }
    return result;
  }
} put_command;

struct AnnotateCommand : Command {
  AnnotateCommand()
      : Command{40,
                "annotate",
                "Make a new record with more fields, and print its OID",
                {"st5800 annotate $OID -m dc.subject=ships"}} {}

  const Flag& oid = operand("OID", "The record whose data and other fields to keep; it stays too");
  const Flag& pairs = metadata_flag(*this, Occurs::at_least_once);

  Exit run() const override {
    const Format format = output_format();
    const ObjectId id = ObjectId::parse(oid.text());
    Metadata metadata = read_metadata(pairs);
    const Client client = connect_for_objects();

    // Read-only fields that the record already has are kept, but none may be set here.
    metadata = client.schema(interruptible()).fit(std::move(metadata));
    metadata.merge(client.retrieve_metadata(id, interruptible()).fields);
    return announce(client.store_metadata(id, std::move(metadata),
                                          {.allow_read_only = true, .context = interruptible()}),
                    format);
  }
} annotate_command;

}  // namespace
}  // namespace st5800::cli
