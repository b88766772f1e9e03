#include <st5800/profile.hpp>
#include <st5800/typed_text.hpp>

#include "mock-server/adopt/adopt.hpp"
#include "mock-server/program/command.hpp"
#include "mock-server/program/terminal.hpp"
#include "mock-server/store/local/directory.hpp"

#include <iostream>

namespace st5800::mock {
namespace {

void print_comparison(const Comparison& comparison) {
  std::cout << fmt::format("compared both sides: {} the same\n",
                           counted(comparison.same, "record"));
  const auto print = [](std::uint64_t count, std::string_view words) {
    if (count > 0) std::cout << fmt::format("  {} {}\n", count, words);
  };
  print(comparison.own, "stored in the new hive");
  print(comparison.deleted, "deleted or withdrawn in the new hive, and not adopted again");
  print(comparison.failed, "failed");
  print(comparison.newer, "stored in the old hive during this run; run it again to catch up");
  print(comparison.gone,
        "not in the old hive; if they were deleted on purpose, st5800 rm them here too");
  print(comparison.withdrawn,
        "of withdrawn items, and still here; --remove-withdrawn deletes them");
  if (const std::string& shortfall = comparison.listing.shortfall; !shortfall.empty()) {
    say(fmt::format("records may be missing: {}", shortfall));
  } else if (const std::string caveat = comparison.listing.caveat(); !caveat.empty()) {
    say(fmt::format("the old hive's list is complete only {}; what came later needs another adopt",
                    caveat));
  }
}

void give_up_adopting(Storage& storage) {
  std::set<std::string> sources;
  storage.change([&](Manifest& manifest) { sources = std::exchange(manifest.adopting, {}); });
  if (sources.empty()) detail::refuse("{} has no unfinished adopt", storage.name());
  for (const std::string& source : sources) std::cout << "gave up adopting from " << source << '\n';
}

class Adopt final : public Command {
 public:
  Adopt()
      : Command{"adopt",
                "Fill a cell from a live hive or a bag, and keep every OID",
                {"st5800-cell adopt --from old-cell:8080 --data archive --schema books.xml",
                 "st5800-cell adopt --from ./bag --postgres postgresql://db/archive --s3 "
                 "https://s3.example.org/archive"},
                "It may be killed and run again, and a later run catches up. It exits with 0 only\n"
                "if both sides agree at the end, and with 6 if they do not."} {}

  ExitCode run() const override {
    const std::optional<ClusterStorage::Places> places = cluster.places(&data);
    if (!places && !data.given()) detail::refuse("give --data, or --postgres and --s3");
    if (from.given() == give_up.given()) detail::refuse("give either --from or --give-up");
    if (give_up.given()) {
      if (!places && !std::filesystem::exists(data.text()))
        detail::refuse("there is no directory {}", data.text());
      give_up_adopting(*open(places));
      return exit_success;
    }
    const AdoptOptions options{.schema_files = read_schema_files(schemas),
                               .jobs = jobs.number(1, 256).value_or(AdoptOptions{}.jobs),
                               .restore = read_restore(),
                               .remove_withdrawn = remove_withdrawn.given(),
                               .until = until.as([](const std::string& text) {
                                 return bulk::parse_value(Type::timestamp, text).as<Timestamp>();
                               })};
    const Reporter reporter{say, say, show_progress};
    const std::unique_ptr<OldHive> old = open_old(reporter);
    const std::unique_ptr<Storage> storage = open(places);
    const auto [records, bytes, removed, comparison] = adopt(*old, *storage, options, reporter);
    end_progress();
    std::cout << fmt::format("adopted {} with {} of data{}\n", counted(records, "record"),
                             counted(bytes, "byte"),
                             removed > 0 ? fmt::format(", and removed {}", removed) : "");
    print_comparison(comparison);
    warn_of_unfinished_adopts(*storage);
    return comparison.is_whole() ? exit_success : exit_partial;
  }

 private:
  Restore read_restore() const {
    Restore which{restore_deleted.given()};
    for (const std::string& id : restore.values) which.ids.insert(ObjectId::parse(id));
    return which;
  }

  std::unique_ptr<OldHive> open_old(const Reporter& reporter) const {
    const std::string text = from.nonempty_text();
    std::error_code ignored;
    const bool is_path = text.find('/') != text.npos && text.find("://") == text.npos;
    if (is_path || std::filesystem::is_directory(text, ignored)) {
      return bag_of_hive(text, reporter);
    }
    auto [address, options] = bulk::find_profile(text);
    for (const std::string& cell : gone_cells.values)
      set_option(options, "gone_cells", cell, gone_cells.name);
    for (const std::string& pair : address_map.values)
      set_option(options, "address_map", pair, address_map.name);
    options.log = [](LogLevel /*level*/, std::string_view line) { warn(line); };
    return live_hive(Client{address, std::move(options)});
  }

  std::unique_ptr<Storage> open(const std::optional<ClusterStorage::Places>& places) const {
    if (!places) return std::make_unique<DataDirectory>(data.nonempty_text());
    auto storage = std::make_unique<ClusterStorage>(*places, warn);
    storage->work_alone();
    return storage;
  }

  const Flag& from =
      flag("--from", "ADDRESS|BAG", "The old hive, its profile, or a bag from st5800 export");
  const Flag& data = flag("--data", "DIR", "Keep objects here");
  const ClusterFlags cluster{*this};
  const Flag& schemas =
      flag("--schema", "FILE", "A schema file of the old hive, for its tables and views",
           Occurs::any_number);
  const Flag& jobs = flag("-j,--jobs", "N", "Records at once (16)");
  const Flag& until =
      flag("--until", "TIME", "Fail unless the old hive vouches for all before this time");
  const Flag& remove_withdrawn =
      flag("--remove-withdrawn", "", "Delete what is left of withdrawn items");
  const Flag& restore =
      flag("--restore", "OID", "Adopt this record though the new hive has deleted it",
           Occurs::any_number);
  const Flag& restore_deleted = flag("--restore-deleted", "", "Do so for every such record");
  const Flag& give_up = flag("--give-up", "", "End an adopt that was cut off, with what it has");
  const Flag& address_map =
      flag("--address-map", "FROM=TO", "Reach an old cell at another address", Occurs::any_number);
  const Flag& gone_cells =
      flag("--gone-cell", "ID", "An old cell that is gone for good", Occurs::any_number);
};

}  // namespace

std::unique_ptr<Command> adopt_command() { return std::make_unique<Adopt>(); }

}  // namespace st5800::mock
