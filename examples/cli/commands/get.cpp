#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/progress.hpp"
#include "examples/cli/output/text.hpp"
#include "examples/cli/system/files.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "examples/cli/tree_flags.hpp"

namespace st5800::cli {
namespace {

Range read_range(const Flag& range) {
  if (!range.given()) return {};
  const std::string text = range.text();
  const std::size_t dash = text.find('-');
  const auto first = detail::parse_number<std::uint64_t>(text.substr(0, dash));
  const auto last = detail::parse_number<std::uint64_t>(text.substr(dash + 1));
  if (dash == std::string::npos || !first || (!last && dash + 1 < text.size())) {
    refuse("--range takes FIRST-LAST or FIRST-, such as 0-1023, not '{}'", text);
  }
  if (last && *last < *first) refuse("--range {} ends before it begins", text);
  return {*first, last};
}

void save(const Client& client, const ObjectId& id, const std::string& name,
          const RetrieveOptions& options) {
  if (name == "-" || !can_block(name)) {
    client.retrieve(id, name == "-" ? Sink::callback(print) : Sink::file(name), options);
    return;
  }
  detail::File file{name, O_WRONLY, ErrorCode::invalid_argument};
  const auto write = [&](std::string_view data) { write_all(file, data); };
  client.retrieve(id, Sink::callback(write), options);
  file.finish();
}

/// Prints an object as text, so that a look at it cannot drive the terminal.
void show(const Client& client, const ObjectId& id, const RetrieveOptions& options) {
  constexpr std::string_view layout = "\n\t";
  std::string unshown;
  const auto write = [&](std::string_view data) {
    unshown += data;
    const std::size_t whole = whole_characters(unshown);
    print(printable(std::string_view{unshown}.substr(0, whole), layout));
    unshown.erase(0, whole);
  };
  client.retrieve(id, Sink::callback(write), options);
  print(printable(unshown, layout));
}

bool is_directory_name(const std::string& name) {
  std::error_code ignored;
  return name.ends_with('/') || (name != "-" && std::filesystem::is_directory(name, ignored));
}

struct GetCommand : Command {
  GetCommand()
      : Command{20,
                "get",
                "Fetch an object's data, or a tree of files, and check it",
                {"st5800 get $OID harbour.tif", "st5800 get $OID --range 0-1023 | file -",
                 "st5800 get --path scans/harbour.tif downloads/",
                 "st5800 get --where \"dc.type = 'map'\" --to maps"}} {}

  const Flag& oid = operand("OID", "The object; leave it out with --path", Occurs::at_most_once);
  const Flag& file =
      operand("FILE", "Where to write it; DIR/: by its own name; - or none: standard output",
              Occurs::at_most_once);
  const Flag& range = flag("--range", "FIRST-[LAST]", "Only these bytes, counted from 0");
  const Flag& path =
      flag("--path", "PATH", "The file that ls shows there; with --to, a folder too");
  const Flag& directory = flag("--to", "DIR", "Write a tree of files here");
  const TreeFlags tree{*this};
  const BulkFlags bulk_flags{*this};

  Exit run() const override {
    if (directory.given()) return get_tree();
    if (!path.given()) {
      if (tree.given()) refuse("--where and --view go with --to DIR, or with --path PATH");
      if (!oid.given()) refuse("give an OID, --path PATH or --to DIR (see 'st5800 get --help')");
      const ObjectId id = read_id(oid.text());
      const Range bytes = read_range(range);
      get_one(connect_for_objects(), id, "", bytes, file);
      return Exit::done;
    }
    if (file.given()) refuse("--path stands for the OID, so give only the FILE to write");
    const Range bytes = read_range(range);
    const bulk::FileTree files = tree.read(bulk_flags.fields);
    const Client client = connect();
    const bulk::TreeEntry found =
        bulk::find_file(client, path.nonempty_text(), files, interruptible());
    get_one(client, found.record.value().id, found.local_name, bytes,
            oid);  // The one operand is FILE.
    return Exit::done;
  }

  void get_one(const Client& client, const ObjectId& id, const std::string& own_name,
               const Range& bytes, const Flag& target) const {
    RetrieveOptions options{.range = bytes, .context = interruptible()};
    if (!target.given() && output_is_terminal()) return show(client, id, options);
    const std::string name = target.given() ? target.text() : "-";
    ProgressBar bar{"fetching"};
    if (name != "-" || !output_is_terminal()) options.progress = bar.callback();
    if (!is_directory_name(name)) return save(client, id, name, options);

    if (range.given()) refuse("a part of an object needs a name of its own; give a FILE");
    const std::filesystem::path written = bulk::get_file(client, id, name,
                                                         {.name = own_name,
                                                          .fields = read_fields(bulk_flags.fields),
                                                          .progress = options.progress,
                                                          .on_notice = note,
                                                          .context = options.context});
    print_listing(output_format(), {{"file"}, {{Value{written.string()}}}});
  }

  Exit get_tree() const {
    if (oid.given()) refuse("--to takes no OID; to fetch one into a directory, write get OID DIR/");
    if (range.given()) refuse("--range is for one object, and --to for whole files");
    BulkRun run{bulk_flags, {}};
    const bulk::GetOptions options{
        .tree = tree.read(bulk_flags.fields), .path = path.nonempty_text(), .run = run.options()};
    const bulk::Summary summary = bulk::get_files(connect(), directory.nonempty_text(), options);
    return run.finish(tally("fetched", summary), summary);
  }
} get_command;

}  // namespace
}  // namespace st5800::cli
