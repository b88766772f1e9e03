// The calls of st5800::bulk. The package st5800.bulk has their signatures and their contracts.

#include "sdk/python/native/module.hpp"
#include "sdk/python/native/schemas.hpp"
#include "sdk/python/native/summaries.hpp"

namespace st5800::python {

std::vector<std::string_view> words(bulk::DateOrder /*tag*/, Here /*tag*/) {
  return {"dmy", "mdy"};
}
std::vector<std::string_view> words(bulk::DecimalMark /*tag*/, Here /*tag*/) {
  return {"point", "comma"};
}

void members(bulk::RunOptions& it, auto& visit) {
  MEMBER(jobs), visit("progress", it.on_progress), MEMBER(on_failure), MEMBER(on_notice);
}

void members(bulk::SheetOptions& it, auto& visit) {
  MEMBER(encoding), MEMBER(date_order), MEMBER(decimal), MEMBER(time_zone), MEMBER(columns);
  MEMBER(worksheet);
}

void members(bulk::FileTree& it, auto& visit) { MEMBER(view), MEMBER(query), MEMBER(fields); }

void members(bulk::IngestOptions& it, auto& visit) {
  MEMBER(prefix), MEMBER(exclude), MEMBER(metadata), MEMBER(as_versions), MEMBER(plain);
  MEMBER(remove_withdrawn), MEMBER(fields), MEMBER(journal), MEMBER(dry_run), MEMBER(on_file);
  MEMBER(sheet), members(it.sheet_options, visit), members(it.run, visit);
}

void members(bulk::ExportOptions& it, auto& visit) {
  MEMBER(where), MEMBER(query), MEMBER(fields), MEMBER(until), MEMBER(remove_withdrawn);
  members(it.run, visit);
}

void members(bulk::VerifyOptions& it, auto& visit) {
  MEMBER(where), MEMBER(query), MEMBER(fields), MEMBER(until), MEMBER(bag), MEMBER(catalogue);
  MEMBER(report), MEMBER(html), MEMBER(sums), MEMBER(restart), MEMBER(older_than);
  MEMBER(max_bytes), MEMBER(max_time), MEMBER(on_finding), members(it.run, visit);
}

void members(bulk::MirrorOptions& it, auto& visit) {
  MEMBER(fields), MEMBER(journal), MEMBER(until), MEMBER(remove_withdrawn), MEMBER(full);
  MEMBER(dry_run), MEMBER(on_copy), members(it.run, visit);
}

void members(bulk::FollowOptions& it, auto& visit) { MEMBER(interval), MEMBER(on_pass); }

void members(bulk::AnnotateOptions& it, auto& visit) {
  MEMBER(ids), MEMBER(query), visit("set", it.amendment.set), visit("unset", it.amendment.unset);
  MEMBER(fields), MEMBER(accept_partial), MEMBER(dry_run), MEMBER(on_record);
  MEMBER(sheet), members(it.sheet_options, visit), members(it.run, visit);
}

void members(bulk::WithdrawOptions& it, auto& visit) {
  MEMBER(ids), MEMBER(query), MEMBER(reason), MEMBER(fields), MEMBER(dry_run), MEMBER(confirm);
  MEMBER(on_item), members(it.run, visit);
}

void members(bulk::ListOptions& it, auto& visit) { MEMBER(recursive), members(it.tree, visit); }

void members(bulk::GetOptions& it, auto& visit) {
  MEMBER(path), members(it.tree, visit), members(it.run, visit);
}

void members(bulk::StatsOptions& it, auto& visit) {
  MEMBER(until), MEMBER(accept_partial), MEMBER(progress);
}

void members(bulk::SyncOptions& it, auto& visit) {
  MEMBER(catalogue), MEMBER(full), MEMBER(until), members(it.run, visit);
}

void members(bulk::TakeOptions& it, auto& visit) {
  MEMBER(fields), MEMBER(on_change), MEMBER(on_end), members(it.run, visit);
}

void members(bulk::AcceptOptions& it, auto& visit) {
  MEMBER(ids), MEMBER(all), MEMBER(reason), MEMBER(dry_run), MEMBER(on_record);
  members(it.run, visit);
}

namespace {

using Path = std::filesystem::path;

template <typename Options, typename Command, typename... Operands>
py::object run(Command command, const py::dict& keywords, const Operands&... operands) {
  auto options = read_options<Options>(keywords);
  return wait_for(
      [&](const Context& context) { return command(operands..., within(context, options)); });
}

template <typename Result, typename Options>
auto as_command(Result (*command)(const Client&, const Options&)) {
  return [command](const Client& archive, const py::dict& keywords) {
    return run<Options>(command, keywords, archive);
  };
}

template <typename Result, typename Options>
auto as_command(Result (*command)(const Client&, const Path&, const Options&)) {
  return [command](const Client& archive, py::handle path, const py::dict& keywords) {
    return run<Options>(command, keywords, archive, read_path(path, "the directory"));
  };
}

template <typename Result, typename Options>
auto as_command(Result (*command)(const Path&, const Options&)) {
  return [command](py::handle path, const py::dict& keywords) {
    return run<Options>(command, keywords, read_path(path, "catalogue"));
  };
}

void define_files(py::module_& module) {
  define(module, "get_files", as_command(bulk::get_files));
  define(module, "list_files",
         [](const Client& archive, py::handle folder, py::handle visit, const py::dict& keywords) {
           const std::string path = read_text(folder, "path");
           const auto give =
               from_python<std::function<void(const bulk::TreeEntry&)>>(visit, "visit");
           auto options = read_options<bulk::ListOptions>(keywords);
           return wait_for([&](const Context& context) {
             return bulk::list_files(archive, path, give, within(context, options)).coverage;
           });
         });
  define(module, "find_file", [](const Client& archive, py::handle file, const py::dict& keywords) {
    const std::string path = read_text(file, "path");
    const auto tree = read_options<bulk::FileTree>(keywords);
    return wait_for(
        [&](const Context& context) { return bulk::find_file(archive, path, tree, context); });
  });
}

void define_catalogues(py::module_& module) {
  define(module, "sync_catalogue", as_command(bulk::sync_catalogue));
  define(module, "take_changes", as_command(bulk::take_changes));
  define(module, "accept_losses", as_command(bulk::accept_losses));
  define(module, "compact_catalogue", as_command(bulk::compact_catalogue));
  define(module, "read_catalogue", [](py::handle path, py::handle visit, const py::dict& keywords) {
    return run<bulk::RunOptions>(
        bulk::read_catalogue, keywords, read_path(path, "catalogue"),
        from_python<std::function<void(const bulk::CatalogueEntry&)>>(visit, "visit"));
  });
  define(module, "remove_record", [](const Client& archive, py::handle oid) {
    const ObjectId id = read_id(oid, "id");
    return wait_for(
        [&](const Context& context) { return bulk::remove_record(archive, id, context); });
  });
}

}  // namespace

void define_bulk(py::module_& module) {
  define(module, "ingest", as_command(bulk::ingest));
  define(module, "export_bag", as_command(bulk::export_bag));
  define(module, "verify", as_command(bulk::verify));
  define(module, "annotate", as_command(bulk::annotate));
  define(module, "withdraw", as_command(bulk::withdraw));
  define(module, "mirror",
         [](const Client& source, const Client& target, const py::dict& keywords) {
           return run<bulk::MirrorOptions>(bulk::mirror, keywords, source, target);
         });
  define(module, "follow",
         [](const Client& source, const Client& target, const py::dict& pace,
            const py::dict& keywords) {
           const auto following = read_options<bulk::FollowOptions>(pace);
           const auto follow = [&](const bulk::MirrorOptions& options) {
             bulk::follow(source, target, options, following);
           };
           return run<bulk::MirrorOptions>(follow, keywords);
         });
  define(module, "collect_stats",
         [](const Client& archive, const Query& query, const py::dict& keywords) {
           return run<bulk::StatsOptions>(bulk::collect_stats, keywords, archive, query);
         });
  define_files(module);
  define_catalogues(module);
}

}  // namespace st5800::python
