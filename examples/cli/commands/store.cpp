// put and annotate.

#include "examples/cli/commands/commands.hpp"
#include "examples/cli/connect.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/printer.hpp"
#include "examples/cli/output/progress.hpp"
#include "examples/cli/system/files.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <memory>

namespace st5800::cli {
namespace {

Parameter metadata_flag(bool required) {
  return {.name = "--meta",
          .value = "NAME=VALUE",
          .help = "A field and its value",
          .alias = "-m",
          .required = required,
          .repeats = true};
}

/// The values are text, which the SDK converts to each field's type.
Metadata read_metadata(const Arguments& arguments) {
  Metadata metadata;
  for (const std::string& pair : arguments.all("--meta")) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) refuse("-m takes NAME=VALUE, not '{}'", pair);
    const std::string name = pair.substr(0, equals);
    if (!metadata.emplace(name, pair.substr(equals + 1)).second) {
      refuse("{} is given twice, and a field has one value", name);
    }
  }
  return metadata;
}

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
  for (const ObjectId& twin : stored.possible_duplicates) {
    note("warning: a reply was lost, and this is a possible duplicate: " + to_string(twin));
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

Exit put(const Arguments& arguments) {
  const Format format = format_of(arguments);
  Metadata metadata = read_metadata(arguments);
  const Client client = connect(arguments);
  const Exit result =
      announce(store(client, open_source(arguments.text("FILE")), std::move(metadata)), format);
  try {
    Context brief = interruptible();
    brief.deadline = std::chrono::steady_clock::now() + std::chrono::seconds{5};
    keep_track_of_cells(client, brief);
  } catch (const Error& error) {
    report(error);  // The object is stored, and the exit code must say so.
  }
  return result;
}

Exit annotate(const Arguments& arguments) {
  const Format format = format_of(arguments);
  const ObjectId id = ObjectId::parse(arguments.text("OID"));
  Metadata metadata = read_metadata(arguments);
  const Client client = connect_for_objects(arguments);

  // Read-only fields that the record already has are kept, but none may be set here.
  metadata = client.schema(interruptible()).fit(std::move(metadata));
  metadata.merge(client.retrieve_metadata(id, interruptible()).fields);
  return announce(client.store_metadata(id, std::move(metadata),
                                        {.allow_read_only = true, .context = interruptible()}),
                  format);
}

}  // namespace

Command put_command() {
  return {.name = "put",
          .summary = "Store a file, and print its OID",
          .parameters = {{.name = "FILE",
                          .help = "The file, or - for standard input",
                          .required = true},
                         metadata_flag(false)},
          .examples = {"st5800 put harbour.tif -m dc.title=Harbour -m dc.date=1912-04-10",
                       "tar c letters | st5800 put - -m file.name=letters.tar"},
          .run = put};
}

Command annotate_command() {
  return {.name = "annotate",
          .summary = "Make a new record with more fields, and print its OID",
          .parameters = {{.name = "OID",
                          .help = "The record whose data and other fields to keep; it stays too",
                          .required = true},
                         metadata_flag(true)},
          .examples = {"st5800 annotate $OID -m dc.subject=ships"},
          .run = annotate};
}

}  // namespace st5800::cli
