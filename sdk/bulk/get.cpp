#include <st5800/files.hpp>

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/browse/plain_file.hpp"
#include "sdk/bulk/browse/tree_list.hpp"
#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/export/destination.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {
namespace {

/// A folder for the drafts of a run, which goes with it. The next run clears one that was killed.
class Drafts {
 public:
  static constexpr std::string_view name = ".st5800-drafts";

  explicit Drafts(const Folder& directory)
      : directory_{directory}, folder_{directory.make_private(name)} {
    for (const std::string& draft : folder_.list("")) folder_.remove(draft);
  }
  ~Drafts() { ::unlinkat(directory_.descriptor(), std::string{name}.c_str(), AT_REMOVEDIR); }
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;

  const Folder& folder() const noexcept { return folder_; }

 private:
  const Folder& directory_;
  Folder folder_;
};

/// Whether the hive can return this data, from a record that `counts`. The size is tested too,
/// since a cell has an index of sizes and none of digests.
bool hive_has(const Client& archive, std::int64_t size, const Sha1& digest, const Context& context,
              const std::function<bool(const Record&)>& counts) {
  const Query same{field(fields::object_size) == size && holding({digest})};
  for (const Row& row : archive.query(same, {.accept_partial = true, .context = context})) {
    try {
      const AnyRecord record = read_record(archive, row.id(), context);
      if (!counts(record)) continue;
      archive.retrieve(record.system, Sink::callback([](std::string_view /*data*/) {}),
                       {.context = context});
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::integrity && error.code() != ErrorCode::not_found) throw;
    }
  }
  return false;
}

/// The table `files`, which gives each file of `list` a name of its own on the disk.
Database name_files(const TreeList& list, BagNames& names, Run& run) {
  names.reserve(std::string{Drafts::name});
  Database files = scratch_database("CREATE TABLE files (id, name, size, sha1, mtime)");
  Statement add = files.prepare("INSERT INTO files VALUES (?, ?, ?, ?, ?)");
  list.each_file([&](const TreeEntry& entry, const ObjectId& item) {
    const SystemRecord& record = entry.record.value();
    // A mark is made from the item, so that a new version takes the place of the last.
    const std::string name = names.choose(entry.local_name, record.id, item, false);
    if (name != entry.local_name) {
      ++run.summary().renamed;
      run.notice(fmt::format("{} is written as {}", entry.name, name));
    }
    add.with(to_string(record.id), name, record.size, to_string(record.sha1),
             to_column(entry.mtime))
        .step();
  });
  return files;
}

}  // namespace

Summary get_files(const Client& archive, const std::filesystem::path& directory,
                  const GetOptions& options) {
  check_local(directory, "a tree of files");
  TreeList list{archive, options.tree, options.run.context};
  list.read(options.path, TreeList::Depth::all_and_pathless);

  const ClaimedFolder folder{directory};
  const Drafts drafts{folder};
  Summary summary;
  static_cast<Coverage&>(summary) = list.listed().coverage;
  const MayReplace is_in_hive = [&](std::int64_t size, const Sha1& digest) {
    return hive_has(archive, size, digest, options.run.context,
                    [](const Record& /*record*/) { return true; });
  };
  NameRules rules = try_names(drafts.folder());
  rules.is_for_bag = false;
  BagNames names{rules};
  PlainWriter writer{archive, folder, &drafts.folder(), names, is_in_hive};
  Run run{options.run, {archive}, summary};
  const Database files = name_files(list, names, run);
  if (options.tree.view && list.listed().without_path != 0) {
    run.notice(fmt::format("records that are not written, since the view has no path for them: {}",
                           list.listed().without_path));
  }

  run.begin("fetching", count(files, "SELECT count(*) FROM files"),
            count(files, "SELECT sum(size) FROM files"));
  for (Statement rows =
           files.prepare(fmt::format("SELECT * FROM files ORDER BY {}", cells_in_turn));
       !run.stopped() && rows.step();) {
    const PlainFile file{
        .name = std::string{rows.text(1)},
        .record = {ObjectId::parse(rows.text(0)), static_cast<std::uint64_t>(rows.integer(2)),
                   parse_sha1(rows.text(3))},
        .mtime = time_in(rows, 4)};
    const auto work = [&, file](const Progress& progress) -> Run::Finish {
      const Written written = writer.write(file, {.progress = progress, .context = run.context()});
      return [&, written, size = file.record.size] {
        for (const std::string& notice : written.notices) run.notice(notice);
        ++(written.fetched ? summary.done : summary.unchanged);
        summary.bytes += written.fetched ? size : 0;
      };
    };
    run.submit({file.name, file.record.size, file.record.id.cell(), work});
  }
  run.wait();
  return summary;
}

std::filesystem::path get_file(const Client& archive, const ObjectId& id,
                               const std::filesystem::path& directory,
                               const GetFileOptions& options) {
  check_local(directory, "a file");
  const FileFields described{archive.schema(options.context), options.fields};
  const AnyRecord record = read_record(archive, id, options.context);
  const Names given = names_in(options.name);
  const std::string name = path_for_bag(given.empty() ? own_name(record, described) : given.back(),
                                        {.is_for_bag = false});
  const auto is_version = [&](const Record& other) {
    const std::string path = described.path(record.fields);
    return place_of(other).item == place_of(record).item ||
           (!path.empty() && described.path(other.fields) == path);
  };
  // The name is the archive's choice, so it must not cost the user a file that has nothing to do
  // with it.
  const MayReplace is_other_version = [&](std::int64_t size, const Sha1& digest) {
    if (hive_has(archive, size, digest, options.context, is_version)) return true;
    refuse(
        "{} is there already, and the archive can return no such version of {}; move it away, or "
        "name the file to write",
        (directory / name).string(), to_string(id));
  };
  const Folder folder = make_folder(directory);
  BagNames names{{.is_for_bag = false}};
  const Written written = PlainWriter{archive, folder, nullptr, names, is_other_version}.write(
      {name, record.system, mtime_of(record, described)},
      {.progress = options.progress, .context = options.context});
  for (const std::string& notice : written.notices) {
    if (options.on_notice) options.on_notice(notice);
  }
  return directory / name;
}

}  // namespace st5800::bulk
