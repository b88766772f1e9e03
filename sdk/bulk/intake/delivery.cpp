#include "sdk/bulk/intake/delivery.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/intake/inner_bags.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace st5800::bulk {
namespace {

std::string read_prefix(std::string_view given) {
  std::string prefix;
  for (const std::string& name : names_in(given)) {
    if (name == "..") refuse("the prefix {} holds '..'; give a plain folder", given);
    prefix += name + '/';
  }
  return prefix;
}

Metadata read_for_all(const IngestOptions& options, const Schema& schema) {
  for (const auto& [name, value] : options.metadata) {
    if (fields::is_automatic(name)) refuse("{} is filled in automatically", name);
    if (name == mapped(options.fields, "file.path")) {
      refuse("{} cannot be the same for every file; give a prefix instead", name);
    }
  }
  return schema.fit(options.metadata);
}

/// What is refused as a bag can still be stored as a tree.
void offering_plain(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    throw with_remedy(Remedy::plain, error);
  }
}

}  // namespace

Delivery::Delivery(const Folder& folder, const IngestOptions& options, const Schema& schema,
                   Run& run)
    : folder_{folder},
      options_{options},
      schema_{schema},
      run_{run},
      excluded_{options.exclude},
      prefix_{read_prefix(options.prefix)},
      for_all_{read_for_all(options, schema)} {
  if (options.plain || !BagFiles::looks_like_bag(folder)) return;
  offering_plain([&] { bag_.emplace(folder, run.context()); });
  if (is_export() && !prefix_.empty()) {
    refuse("a bag that st5800 exported is restored under its own paths, so it takes no prefix");
  }
  if (is_export()) return;
  run.notice("this is a BagIt bag, so only its payload is stored; a plain ingest stores every file",
             Remedy::plain);
}

void Delivery::read() { bag_ ? read_bag() : read_tree(); }

void Delivery::read_tree() {
  InnerBags inner_bags{folder_, excluded_, tree_, run_};
  tree_.scan(folder_, "", run_, [&](const std::string& path, bool is_folder) {
    if (!options_.plain) inner_bags.see(path);
    const bool is_out = excluded_.match_entry(path, is_folder);
    left_out_ += is_out ? 1 : 0;
    return is_out;
  });
  finish_list();
  inner_bags.check();
}

void Delivery::read_bag() {
  // It is listed whole, since its manifests speak of every file.
  bag_->files().list_payload(tree_, run_);
  offering_plain([&] { bag_->annotate(tree_); });
  bag_->admit(run_);
  if (!options_.exclude.empty()) leave_out_of_bag();
  finish_list();
  each_file([&](const Tree::Listed& file) {
    const auto fault = BagReader::fault_of(file);
    if (!fault) return;
    run_.fail(prefixed(file.path, *fault));
    tree_.remove(file.path);
  });
}

void Delivery::finish_list() {
  if (left_out_ > 0) run_.notice(fmt::format("files and folders left out: {}", left_out_));
  if (!options_.sheet.empty()) attach_sheet();
}

/// By its own path too, since an older version's file has another name.
void Delivery::leave_out_of_bag() {
  each_file([&](const Tree::Listed& file) {
    const std::string own = file.record.empty() ? "" : parse_record(file.record).path;
    if (!excluded_.match(file.path) && !excluded_.match(own)) return;
    tree_.remove(file.path);
    ++left_out_;
  });
}

void Delivery::attach_sheet() {
  const std::string payload = bag_ ? "data/" : "";
  const bool has_objects =
      std::ranges::any_of(std::array{"objects", "Objects", "OBJECTS"},
                          [&](const char* name) { return folder_.has(payload + name); });
  descriptions_.emplace(options_, schema_, tree_,
                        std::vector{payload, (folder_.path() / payload).string(), prefix_},
                        has_objects, excluded_, run_);
}

void Delivery::each_file(const std::function<void(const Tree::Listed&)>& visit) {
  for (auto file = tree_.after(""); file && !run_.stopped(); file = tree_.after(file->path)) {
    visit(*file);
  }
}

Given Delivery::given(const Tree::Listed& file) const {
  Given given;
  for (const auto& [name, value] : for_all_) given.add("", name, value);
  if (descriptions_) descriptions_->describe(file, given);
  return given;
}

std::string Delivery::sha1_at(std::string_view path) const {
  if (!path.starts_with(prefix_) || excluded_.match(path.substr(prefix_.size()))) return "";
  try {
    const File file = open({.path = std::string{path.substr(prefix_.size())}});
    return sums_of(file, {"sha1"}, run_.context()).at("sha1");
  } catch (const Error& error) {
    throw_if_ended(run_.context());
    if (lacks_descriptors(error)) throw;
    return "";
  }
}

File Delivery::open(const Tree::Listed& file) const {
  return bag_ ? bag_->files().open_payload(file) : folder_.open(file.path);
}

}  // namespace st5800::bulk
