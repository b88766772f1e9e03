#include <st5800/corrections.hpp>
#include <st5800/typed_text.hpp>

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/progress.hpp"
#include "examples/cli/system/files.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/files/file_watch.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <memory>

namespace st5800::cli {
namespace {

Source open_source(const std::string& name) {
  if (!can_block(name)) return Source::file(name);
  return Source::callback([file = std::make_shared<detail::File>(open_input(name))](
                              std::span<char> buffer) { return read_some(*file, buffer); });
}

Exit announce(const Stored& stored, Format format, bool replacing) {
  const std::string id = to_string(stored.id);
  if (stored.found && replacing)
    note("the current version has this data and these fields, so nothing is stored");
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

/// Nothing for a pipe or a device, which has neither a name nor a time of its own.
std::optional<Timestamp> mtime_of(const std::string& name) {
  struct stat status {};
  if (can_block(name) || ::stat(name.c_str(), &status) != 0) return std::nullopt;
  return detail::mtime_of(status);
}

struct PutCommand : Command {
  PutCommand()
      : Command{10,
                "put",
                "Store a file, and print its OID",
                {"st5800 put harbour.tif -m dc.title=Harbour -m dc.date=1912-04-10",
                 "tar c letters | st5800 put - -m file.name=letters.tar",
                 "st5800 put rescanned.tif --replace $OID"}} {}

  const Flag& file = operand("FILE", "The file, or - for standard input");
  const Flag& pairs = metadata_flag(*this);
  const Flag& replace = flag("--replace", "OID", "Make it the next version of this record");
  const Flag& accept_partial = accept_partial_flag(*this);
  const Flag& fields = fields_flag(*this);

  Stored store(const Client& client, Metadata metadata) const {
    const auto old = replace.given() ? std::optional{read_id(replace.text())} : std::nullopt;
    Source source = open_source(file.text());
    const std::optional<Timestamp> mtime = mtime_of(file.text());
    const Schema schema = client.schema(interruptible());
    metadata = bulk::parse_values(std::move(metadata), schema);
    bulk::FileDescription about =
        bulk::describe_file(schema, std::filesystem::path{file.text()}.filename().string(),
                            mtime.value_or(Timestamp{}), read_fields(fields));
    if (mtime) metadata.merge(old ? about.mtime : about.name);

    ProgressBar bar{"storing"};
    ItemOptions& options = about.fields;
    options.accept_partial = accept_partial.given();
    options.progress = bar.callback();
    options.context = interruptible();
    if (old) bulk::recall_cells(client, options.context);
    const Field* const digest = schema.find(options.sha256_field);
    const StoreOptions how{
        .progress = options.progress,
        .context = options.context,
        .sha256_field = digest != nullptr && digest->writable ? digest->name : ""};
    Stored stored = old ? client.replace(*old, std::move(source), {std::move(metadata)}, options)
                        : client.store(std::move(source), std::move(metadata), how);
    if (!about.notice.empty() && !stored.found) note(file.text() + ' ' + about.notice);
    return stored;
  }

  Exit run() const override {
    const Format format = output_format();
    if (accept_partial.given() && !replace.given()) refuse("--accept-partial needs --replace");
    Metadata metadata = read_pairs(pairs);
    const Client client = connect();
    const Exit result = announce(store(client, std::move(metadata)), format, replace.given());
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

}  // namespace
}  // namespace st5800::cli
