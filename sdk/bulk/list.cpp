#include <st5800/files.hpp>

#include "sdk/bulk/browse/tree_list.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::bulk {

Listed list_files(const Client& archive, std::string_view path,
                  const std::function<void(const TreeEntry&)>& visit, const ListOptions& options) {
  TreeList list{archive, options.tree, options.context};
  list.read(path, options.recursive ? TreeList::Depth::all : TreeList::Depth::one);
  list.each(visit);
  return list.listed();
}

TreeEntry find_file(const Client& archive, std::string_view path, const FileTree& tree,
                    const Context& context) {
  TreeList list{archive, tree, context};
  if (!list.read_file(path)) {
    if (!list.read_folder(path)) list.throw_not_found(path);
    refuse(Remedy::folder, "{} is a folder, not a file", detail::quote(path));
  }
  constexpr std::uint64_t most_named = 10;
  TreeEntry found;
  std::uint64_t count = 0;
  std::string items;
  list.each_file([&](const TreeEntry& entry, const ObjectId& /*item*/) {
    found = entry;
    const SystemRecord& record = entry.record.value();
    if (++count > most_named) return;
    items += fmt::format("{}{} ({} bytes, changed {})", items.empty() ? "" : ", ",
                         to_string(record.id), record.size, to_string(entry.mtime));
  });
  if (count == 1) return found;
  refuse("{} items have the path {}, so fetch one by its OID: {}{}", count, detail::quote(path),
         items, count > most_named ? ", and more" : "");
}

}  // namespace st5800::bulk
