#include "examples/cli/command.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "examples/cli/tree_flags.hpp"

namespace st5800::cli {
namespace {

/// A table has only the name, or with -l what is before it too.
Entries columns_of(const bulk::TreeEntry& entry) {
  if (!entry.record) return {{}, {}, {}, entry.name, entry.path, {}};
  return {entry.record->id, Value{entry.record->size}, Value{entry.mtime}, entry.name, entry.path,
          entry.shared};
}

struct LsCommand : Command {
  LsCommand()
      : Command{65,
                "ls",
                "List current versions as files and folders",
                {"st5800 ls", "st5800 ls -lR scans/1912",
                 "st5800 ls --view byCreator --schema archive.xml Wilse"}} {}

  const Flag& path = operand("PATH", "A folder or file; none: the top", Occurs::at_most_once);
  const Flag& is_long = flag("-l,--long", "", "With each file's OID, size and time");
  const Flag& recursive = flag("-R,--recursive", "", "With all that is in the folders");
  const TreeFlags tree{*this};
  const Flag& fields = fields_flag(*this);

  Exit run() const override {
    const Format format = output_format();
    const auto shown = [&]<typename Item>(const std::vector<Item>& all) {
      constexpr std::size_t name = 3;
      if (format != Format::table) return all;
      return std::vector<Item>(all.begin() + (is_long.given() ? 0 : name), all.begin() + name + 1);
    };
    LatePrinter printer{
        format, shown(std::vector<std::string>{"id", "size", "mtime", "name", "path", "shared"})};
    const bulk::ListOptions options{tree.read(fields), recursive.given(), interruptible()};
    std::uint64_t shared = 0;
    const auto add = [&](const bulk::TreeEntry& entry) {
      shared += entry.shared ? 1 : 0;
      printer.add(shown(columns_of(entry)));
    };
    const bulk::Listed listed = bulk::list_files(connect(), path.text(), add, options);
    printer.finish();
    flush_output();

    if (shared != 0) {
      note(fmt::format("{} of these files share their name with another item{}", shared,
                       is_long.given() || format != Format::table ? "" : "; -l shows their OIDs"));
    }
    if (listed.without_path != 0) {
      note(fmt::format("records that are not shown, since they have no path: {}",
                       listed.without_path));
    }
    note_coverage(listed.coverage);
    return Exit::done;
  }
} ls_command;

}  // namespace
}  // namespace st5800::cli
