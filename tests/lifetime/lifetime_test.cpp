// Random sequences of commands over three hives. After each, what the hives and bags hold is judged
// by the rules for items. ST5800_LIFETIME_SEED, _SEEDS and _STEPS give the first seed, the number
// of seeds and the length of each sequence.

#include "sdk/support/digest.hpp"
#include "tests/lifetime/copy_rules.hpp"
#include "tests/lifetime/ingest_rules.hpp"
#include "tests/lifetime/site.hpp"

#include <deque>
#include <iostream>
#include <random>
#include <sstream>

namespace st5800::test::lifetime {
namespace {

namespace fs = std::filesystem;
using mock::Effect;
using mock::Operation;

/// How often each thing has happened.
using Tally = std::map<std::string, int>;
/// Which hives have the item fields.
using Links = std::array<bool, 3>;

constexpr std::string_view schema_fragment = "add this to the cell's schema";

bool says(const Outcome& outcome, std::string_view words) {
  return outcome.err.find(words) != std::string::npos;
}

class Lifetime {
 public:
  Lifetime(const Links& links, std::uint64_t seed, Tally& tally) : random_{seed}, tally_{tally} {
    for (std::size_t i = 0; i < links.size(); ++i) {
      const bool has_store_id = (seed + i) % 2 == 0;
      Hive& hive =
          hives_.emplace_back(std::string(1, "ABC"[i]), links[i],
                              mock::Options{.schema = links[i] ? mock::archive_schema()
                                                               : schema_without_items(has_store_id),
                                            .nodes = 4,
                                            .cells = i == seed % 3 ? 3 : 1,
                                            .quirks = true});
      site_.note(fmt::format("{} is {}, with {} cells, {} item fields and {} store ids", hive.name,
                             hive.cell.address(), hive.cell.cells().size(), links[i] ? "the" : "no",
                             links[i] || has_store_id ? "with" : "no"));
    }
    for (const std::string& path : paths) {
      edit(path);
      usual_titles_[path] = {new_title()};
    }
  }

  void live(std::uint64_t steps) {
    using Step = void (Lifetime::*)();
    const std::vector<std::pair<int, Step>> weights{
        {12, &Lifetime::ingest},  {9, &Lifetime::edit_any},         {3, &Lifetime::edit_sheet},
        {5, &Lifetime::annotate}, {2, &Lifetime::withdraw},         {2, &Lifetime::remove},
        {7, &Lifetime::mirror},   {2, &Lifetime::mirror_both_ways}, {5, &Lifetime::export_any},
        {3, &Lifetime::restore},  {1, &Lifetime::lose_journals},    {1, &Lifetime::rename_tree}};
    std::vector<Step> choices;
    for (const auto& [weight, step] : weights) choices.insert(choices.end(), weight, step);
    for (std::uint64_t i = 0; i < steps; ++i) (this->*pick(choices))();
    for (Hive& hive : hives_) {
      export_bag(hive);
      expect_success(site_.run(hive, {"verify"}));
    }
  }

  std::string log() const { return site_.log(); }

 private:
  // The tree and its sheets

  /// Most data has one size, and some is what the file had before.
  void edit(const std::string& path) {
    std::vector<std::string>& earlier = data_[path];
    const std::string fresh = fmt::format("d{:04}{}", ++edits_, one_in(4) ? "+" : "");
    earlier.push_back(earlier.size() > 1 && one_in(3) ? pick(earlier) : fresh);
    const fs::path file = site_ / tree_ / path;
    write_file(file, earlier.back());
    const std::chrono::sys_seconds time{std::chrono::seconds{1'200'002'400 + edits_}};
    fs::last_write_time(file, std::chrono::file_clock::from_sys(time));
    site_.note(fmt::format("{} becomes {}", path, earlier.back()));
  }

  void edit_any() { edit(pick(paths)); }

  void edit_sheet() {
    const std::string& path = pick(paths);
    std::vector<std::string>& titles = usual_titles_[path];
    titles.push_back(titles.size() > 1 && one_in(2) ? titles[titles.size() - 2] : new_title());
    site_.note(fmt::format("usual.csv gives {} the title {}", path, titles.back()));
  }

  void write_sheet(const std::string& name, const std::map<std::string, std::string>& titles) {
    std::string text = "path,dc.title\n";
    for (const auto& [path, title] : titles) text += fmt::format("{},{}\n", path, title);
    write_file(site_ / name, text);
  }

  void lose_journals() {
    site_.note("the journals are lost");
    tally_["lost journal"] += fs::remove_all(site_ / "state") > 0 ? 1 : 0;
    journal_.clear();
  }

  void rename_tree() {
    const std::string old = std::exchange(tree_, tree_ + "2");
    fs::rename(site_ / old, site_ / tree_);
    site_.note("the tree is renamed");
    tally_["renamed tree"] += journal_.empty() ? 0 : 1;
    journal_.clear();
  }

  // Commands

  void ingest() {
    Hive& hive = pick_hive();
    Words words{"ingest", tree_};
    std::map<std::string, std::string> titles;
    const std::string sheet = pick(Words{"", "", "usual.csv", "usual.csv", "usual.csv", "fix.csv"});
    if (sheet == "fix.csv") titles.emplace(pick(paths), new_title());
    if (sheet == "usual.csv") {
      for (const std::string& path : paths) titles[path] = usual_titles_[path].back();
    }
    if (!sheet.empty()) {
      write_sheet(sheet, titles);
      words.insert(words.end(), {"--sheet", sheet});
    }
    const bool as_versions = one_in(4);
    if (as_versions) words.emplace_back("--as-versions");

    for (bool may_kill = one_in(3);; may_kill = false) {
      const Outcome outcome = may_kill ? try_to_kill(hive, hive, words) : site_.run(hive, words);
      const bool refused = outcome.exit_code > 0;
      const Shelves before = look(hive);
      std::set<std::string> results;
      each_path([&](const std::string& path) {
        const Visit visit{.hive = hive.name[0],
                          .data = data_[path].back(),
                          .sha1 = Sha1Hasher::of(data_[path].back()),
                          .sheet = titles.contains(path) ? sheet : "",
                          .title = titles.contains(path) ? titles[path] : "",
                          .as_versions = as_versions,
                          .finished = outcome.signal == 0};
        const IngestRules rules{before.at(path), visit, journal_[path]};
        const std::string result = rules.judge(hive.shelves.at(path), refused);
        Visit noted = rules.noted(hive.shelves.at(path));
        noted.finished &= result != "refused";
        journal_[path].push_back(noted);
        results.insert(result);
        ++tally_["ingest: " + result];
      });
      if (outcome.signal == 0) {
        if (!results.contains("refused")) expect_success(outcome);
        require(!refused || says(outcome, schema_fragment), "a refusal gives the schema fragment");
        require(!results.contains("skipped as withdrawn") || says(outcome, "was withdrawn"),
                "a skipped file gets a notice");
        return check_current_query(hive);
      }
      if (one_in(2)) edit_any();
    }
  }

  void annotate() {
    Hive& hive = pick_hive();
    const std::string& path = pick(paths);
    const Shelf shelf = hive.shelves.at(path);
    const Leaves live = shelf.history();
    if (live.empty()) return;
    const Leaf target = one_in(4) ? pick(live) : live.back();
    const Leaf head = hive.linked ? shelf.head_of(target) : live.back();
    const std::string title = new_title();
    Words words{"annotate", to_string(target.id), "-m", "dc.title=" + title};
    if (head.id != target.id) {
      const Outcome outcome = site_.run(hive, words);
      require(outcome.exit_code > 0 && says(outcome, to_string(head.id)),
              "annotate refuses an older version, and names the current one");
      ++tally_["annotate: refused"];
      return expect_unchanged(hive, look(hive));
    }

    if (shelf.are_one_item(live.front(), live.back()) && one_in(2)) {
      write_sheet("titles.csv", {{path, title}});
      words = {"annotate", "--sheet", "titles.csv"};
    }
    expect_success(run_to_end(hive, hive, words));
    expect_unchanged(hive, look(hive), path);
    const Shelf& after = hive.shelves.at(path);
    const Leaves added = after.not_in(shelf);
    require(added.size() == 1 && shelf.not_in(after).empty(), "annotate makes one record");
    require(
        added[0].data == target.data && added[0].mtime == target.mtime && added[0].title == title,
        "annotate changes the title alone");
    require(after.head_of(target).id == added[0].id, "the correction is current");
    require(after.is_named(added[0]) == shelf.is_named(target), "a correction moves no name");
    ++tally_["annotate"];
    check_current_query(hive);
  }

  void withdraw() {
    Hive& hive = pick_hive();
    const std::string& path = pick(paths);
    const Shelf shelf = hive.shelves.at(path);
    if (shelf.leaves.empty()) return;
    const Leaf target = pick_leaf(shelf);
    const Outcome outcome =
        run_to_end(hive, hive, {"withdraw", to_string(target.id), "--reason", "law", "--yes"});
    if (!hive.linked) {
      require(outcome.exit_code > 0 && says(outcome, schema_fragment), "withdraw needs the fields");
      ++tally_["withdraw: refused"];
      return expect_unchanged(hive, look(hive));
    }
    expect_success(outcome);
    expect_unchanged(hive, look(hive), path);
    const Shelf& after = hive.shelves.at(path);
    require(after.not_in(shelf).empty() && after.is_withdrawn(target), "a withdrawal stays");
    for (const Leaf& leaf : shelf.leaves) {
      const auto lists = [&](const Stone& stone) { return stone.digests.contains(leaf.sha1); };
      require(after.has(leaf) != shelf.are_one_item(leaf, target), "just the item is deleted");
      require(after.has(leaf) || any(after.stones, lists), "a withdrawal lists the data");
    }
    ++tally_["withdraw"];
    check_current_query(hive);
  }

  void remove() {
    Hive& hive = pick_hive();
    Shelves expected = hive.shelves;
    Shelf& shelf = expected.at(pick(paths));
    if (shelf.leaves.empty()) return;
    const ObjectId id = pick_leaf(shelf).id;
    std::erase_if(shelf.leaves, [&](const Leaf& leaf) { return leaf.id == id; });
    expect_success(site_.run(hive, {"rm", to_string(id)}));
    look(hive);
    expect_unchanged(hive, expected);
    ++tally_["rm"];
    check_current_query(hive);
  }

  void mirror() {
    Hive& from = pick_hive();
    mirror_to(from, pick_other(from), one_in(3));
  }

  /// Returns whether nothing was refused.
  bool mirror_to(Hive& from, Hive& to, bool removes) {
    const bool whole = copy(from.shelves, to, from, {"mirror", "--to", to.cell.address()}, removes);
    expect_unchanged(from, look(from));
    if (!from.bag.empty()) verify_if_faithful(from, to);
    return whole;
  }

  /// Whatever each did by itself, two hives then agree, and stay as they are.
  void mirror_both_ways() {
    Hive& one = pick_hive();
    Hive& other = pick_other(one);
    if (!mirror_to(one, other, one_in(3)) || !mirror_to(other, one, false)) return;
    each_path([&](const std::string& path) {
      const Shelf& here = one.shelves.at(path);
      const Shelf& there = other.shelves.at(path);
      const Leaf ours = here.named().value_or(Leaf{});
      const Leaf theirs = there.named().value_or(Leaf{});
      require(ours.reads_as(theirs) || here.keeps_out(theirs) || there.keeps_out(ours),
              "hives that were mirrored both ways agree on what is current");
    });
    if (one_in(2)) lose_journals();
    for (const auto& [from, to] : {std::pair{&one, &other}, std::pair{&other, &one}}) {
      const Outcome outcome = site_.run(*from, {"mirror", "--to", to->cell.address()});
      expect_unchanged(*to, look(*to));
      expect_success(outcome);
    }
    ++tally_["mirror: both ways"];
  }

  void restore() {
    Hive& from = pick_hive();
    if (from.bag.empty()) export_bag(from);
    Hive& to = one_in(5) ? from : pick_other(from);
    copy(from.bag, to, to, {"ingest", "bag-" + from.name}, one_in(3));
    verify_if_faithful(from, to);
  }

  bool copy(const Shelves& source, Hive& to, Hive& cell, Words words, bool removes) {
    const std::string kind = words[0] == "mirror" ? "mirror" : "restore";
    if (removes) words.emplace_back("--remove-withdrawn");
    const Outcome outcome = run_to_end(one_in(4) ? cell : to, cell, words);
    const Shelves before = look(to);

    const bool kept_order = says(outcome, "the target has the later version");
    bool may_refuse = false;
    bool must_refuse = false;
    bool is_out_of_order = false;
    each_path([&](const std::string& path) {
      const Shelf& after = to.shelves.at(path);
      const CopyRules rules{source.at(path), before.at(path), after, removes};
      rules.judge(kept_order);
      may_refuse |= rules.may_refuse();
      is_out_of_order |= rules.is_out_of_order();
      must_refuse |= !to.linked && !source.at(path).stones.empty();
      if (!after.not_in(before.at(path)).empty()) ++tally_[kind];
      if (after.stones.size() > before.at(path).stones.size()) ++tally_["copy: withdrawal"];
      if (!before.at(path).not_in(after).empty()) ++tally_["copy: removed"];
    });
    require(may_refuse || !kept_order, "a copy that displaces nothing is made");
    if (must_refuse || kept_order) {
      require(outcome.exit_code > 0 && says(outcome, schema_fragment),
              "what a target cannot keep is refused, with the schema fragment");
      ++tally_[must_refuse ? "copy: withdrawal refused" : "copy: older version refused"];
    } else if (!is_out_of_order || !says(outcome, "the copy of an older version")) {
      expect_success(outcome);
    }
    check_current_query(to);
    return outcome.exit_code == 0;
  }

  void export_any() { export_bag(pick_hive()); }

  /// To the hive's own bag, which keeps what the hive has lost, and to a fresh one.
  void export_bag(Hive& hive) {
    const std::string bag = "bag-" + hive.name;
    const bool removes = one_in(2);
    Words words{"export", bag};
    if (removes) words.emplace_back("--remove-withdrawn");
    Outcome outcome = run_to_end(hive, hive, words);
    if (says(outcome, "or that are all gone")) {
      for (const auto& [path, held] : hive.bag) {
        require(held.not_in(hive.shelves.at(path)).size() == held.leaves.size(),
                "a bag is known by any of its records");
      }
      fs::remove_all(site_ / bag);
      hive.bag.clear();
      outcome = site_.run(hive, words);
    }
    expect_success(outcome);
    const Files files = read_tree(site_ / bag / "data");

    const bool is_first = hive.bag.empty();
    std::multiset<std::string> expected;
    for (const auto& [path, shelf] : hive.shelves) {
      Shelf held{shelf.linked, shelf.history(), shelf.stones};
      for (const Leaf& leaf : hive.bag[path].not_in(held)) {
        const auto lists = [&](const Stone& stone) {
          return stone.ids.contains(leaf.place.origin.id) || stone.ids.contains(leaf.place.item) ||
                 stone.digests.contains(leaf.sha1);
        };
        if (removes && (held.is_withdrawn(leaf) || any(held.stones, lists))) {
          ++tally_["export: removed"];
        } else {
          held.leaves.push_back(leaf);
        }
      }
      if (!is_first && !held.not_in(hive.bag[path]).empty()) ++tally_["export: same bag"];
      for (const Leaf& leaf : held.leaves) expected.insert(leaf.data);
      require(!held.history().empty() || !files.contains(path), "what is withdrawn has no name");
      hive.bag[path] = held;
    }
    std::multiset<std::string> found;
    for (const auto& [name, data] : files) found.insert(data);
    require(found == expected, "a bag loses nothing, and has nothing twice");

    fs::remove_all(site_ / "fresh");
    expect_success(site_.run(hive, {"export", "fresh"}));
    const Files fresh = read_tree(site_ / "fresh/data");
    require(std::ranges::includes(files, fresh), "a bag has the names of a fresh export");
    std::size_t versions = 0;
    for (const auto& [path, shelf] : hive.shelves) {
      versions += shelf.history().size();
      require(shelf.named().value_or(Leaf{}).data == (fresh.contains(path) ? fresh.at(path) : ""),
              "a plain name has the current data");
      if (shelf.history().size() > 1) ++tally_["export: versions"];
    }
    require(fresh.size() == versions, "a fresh bag has each version that is not withdrawn");
    expect_success(site_.run(hive, {"verify", "--bag", "fresh"}));
  }

  // Checks

  void verify_if_faithful(const Hive& owner, const Hive& copy) {
    const auto differs = [&](const std::string& path) {
      const Shelf& in_bag = owner.bag.at(path);
      return !is_faithful(in_bag, copy.shelves.at(path)) ||
             !in_bag.not_in(owner.shelves.at(path)).empty();
    };
    if (any(paths, differs)) return;
    expect_success(site_.run(copy, {"verify", "--bag", "bag-" + owner.name}));
    ++tally_["verify of a copy"];
  }

  void check_current_query(const Hive& hive) {
    if (!hive.linked && !one_in(10)) return;
    const Outcome outcome = site_.run(
        hive, {"query", "file.path IS NOT NULL", "--current", "-s", "dc.title", "--format", "csv"});
    if (!hive.linked) {
      return require(outcome.exit_code > 0 && says(outcome, schema_fragment),
                     "a query for current versions needs the fields");
    }
    expect_success(outcome);
    std::multiset<std::string> expected;
    for (const auto& [path, shelf] : hive.shelves) {
      for (const Leaf& leaf : shelf.history()) {
        if (shelf.head_of(leaf).id == leaf.id)
          expected.insert(to_string(leaf.id) + ',' + leaf.title);
      }
    }
    std::multiset<std::string> rows;
    std::istringstream lines{outcome.out};
    for (std::string line; lines >> line;) rows.insert(line);
    rows.erase("id,dc.title");
    require(rows == expected, "a query gives the current version of each item");
  }

  static void expect_success(const Outcome& outcome) {
    require(outcome.exit_code == 0, "the command succeeds");
  }

  static void expect_unchanged(const Hive& hive, const Shelves& before,
                               const std::string& but_for = "") {
    for (const auto& [path, shelf] : hive.shelves) {
      require(path == but_for || shelf.is(before.at(path)), path + " stays as it is");
    }
  }

  /// Names the path in a violation.
  static void each_path(const std::function<void(const std::string&)>& check) {
    for (const std::string& path : paths) {
      try {
        check(path);
      } catch (const Violation& violation) {
        throw Violation{path + ": " + violation.what()};
      }
    }
  }

  Shelves look(Hive& hive) {
    Shelves before = hive.look();
    for (const auto& [path, shelf] : hive.shelves) {
      if (shelf.is(before.at(path))) continue;
      site_.note(fmt::format("    {} {}:{}", hive.name, path, describe(shelf)));
    }
    return before;
  }

  // Kills

  Outcome try_to_kill(Hive& faulty, const Hive& hive, const Words& words) {
    const std::map<std::string, std::vector<Operation>> work{
        {"annotate", {Operation::store_metadata}},
        {"withdraw", {Operation::store, Operation::remove}},
        {"export", {Operation::retrieve}}};
    mock::Fault fault{
        .effect = one_in(3) ? Effect::silence : Effect::stall_reply,
        .operation = work.contains(words[0]) ? pick(work.at(words[0])) : Operation::store,
        .skip = pick(std::array{0, 0, 0, 1, 2})};
    if (one_in(3)) fault = {.effect = fault.effect, .skip = static_cast<int>(random_() % 16)};
    Outcome outcome = site_.run_until(faulty, fault, hive, words);
    const bool restores = words[0] == "ingest" && words[1] != tree_;
    if (outcome.signal == SIGKILL) ++tally_["kill: " + (restores ? "restore" : words[0])];
    return outcome;
  }

  /// It may be killed on the way, and is then run again.
  Outcome run_to_end(Hive& faulty, const Hive& hive, const Words& words) {
    if (one_in(3)) {
      Outcome outcome = try_to_kill(faulty, hive, words);
      if (outcome.signal != SIGKILL) return outcome;
      if (one_in(5)) lose_journals();
    }
    return site_.run(hive, words);
  }

  // Chance

  bool one_in(unsigned times) { return random_() % times == 0; }

  template <typename Range>
  const Range::value_type& pick(const Range& range) {
    return range[random_() % range.size()];
  }

  /// In an order that does not depend on OIDs, which differ from run to run.
  Leaf pick_leaf(const Shelf& shelf) {
    Leaves leaves = shelf.leaves;
    std::ranges::sort(leaves, {}, [](const Leaf& leaf) {
      return std::tuple{leaf.mtime, leaf.title, leaf.place.origin.time};
    });
    return pick(leaves);
  }

  /// Work tends to stay with one hive for a while, as it does in an archive.
  Hive& pick_hive() {
    if (one_in(4)) home_ = random_() % hives_.size();
    return hives_[home_];
  }

  Hive& pick_other(const Hive& hive) {
    return hives_[(hive.name[0] - 'A' + 1 + random_() % 2) % hives_.size()];
  }

  std::string new_title() { return fmt::format("t{}", ++titles_); }

  std::mt19937_64 random_;
  Tally& tally_;
  Site site_;
  std::deque<Hive> hives_;
  std::size_t home_ = 0;
  std::string tree_ = "tree";
  int edits_ = 0;
  int titles_ = 0;
  // By path, and oldest first.
  std::map<std::string, std::vector<std::string>> data_;
  std::map<std::string, std::vector<std::string>> usual_titles_;
  std::map<std::string, std::vector<Visit>> journal_;
};

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// Each of `wanted` must happen, and so must the everyday steps. Since a kill does not always fall
/// on the same request, a few more seeds may be needed for that.
void live(const Links& links, std::uint64_t usual_seed, Words wanted) {
  wanted.insert(wanted.end(), {"ingest: next version", "ingest: corrected", "ingest: already there",
                               "annotate", "rm", "mirror", "export: same bag", "export: versions",
                               "lost journal", "kill: ingest"});
  const std::uint64_t first = setting("ST5800_LIFETIME_SEED", usual_seed);
  const std::uint64_t end = first + setting("ST5800_LIFETIME_SEEDS", 1);
  Tally tally;
  const auto is_due = [&](const std::string& what) { return tally[what] == 0; };
  for (std::uint64_t seed = first; seed < end || (seed < first + 10 && any(wanted, is_due));
       ++seed) {
    Lifetime lifetime{links, seed, tally};
    try {
      lifetime.live(setting("ST5800_LIFETIME_STEPS", 80));
    } catch (const std::exception& error) {
      ADD_FAILURE() << lifetime.log() << "Seed " << seed << " broke a rule: " << error.what();
    }
    std::cout << fmt::format("After seed {}: {}\n", seed, tally) << std::flush;
  }
  EXPECT_EQ(only(wanted, is_due), Words{}) << "These never happened.";
}

TEST(Lifetimes, WithItemFields) {
  live({true, true, true}, 203,
       {"withdraw", "ingest: skipped as withdrawn", "copy: withdrawal", "copy: removed",
        "export: removed", "mirror: both ways", "restore", "kill: mirror", "kill: withdraw"});
}

TEST(Lifetimes, WithoutItemFields) {
  live({false, false, false}, 202,
       {"withdraw: refused", "copy: older version refused", "ingest: went back",
        "ingest: kept a correction", "mirror: both ways", "restore", "verify of a copy"});
}

TEST(Lifetimes, WithOneHiveThatLacksThem) {
  live({true, false, true}, 208,
       {"withdraw", "copy: withdrawal refused", "ingest: item of its own", "renamed tree",
        "kill: export", "kill: annotate", "verify of a copy"});
}

TEST(Lifetimes, WithOneHiveThatHasThem) {
  live({false, true, false}, 214,
       {"ingest: version on request", "ingest: kept a correction", "annotate: refused", "restore",
        "kill: restore"});
}

}  // namespace
}  // namespace st5800::test::lifetime
