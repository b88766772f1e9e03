#include "sdk/bulk/bagit/bag_files.hpp"

#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/bagit/syntax.hpp"
#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <array>
#include <iterator>

namespace st5800::bulk {
namespace {

bool is_known_version(std::string_view version) {
  return version == "1.0" ||
         (version.size() == 4 && version.starts_with("0.9") && detail::is_digit(version.back()));
}

}  // namespace

bool BagFiles::is_sign_of_bag(std::string_view name) {
  return name == tag_files::declaration || name == tag_files::staging ||
         !algorithm_of(name).empty();
}

bool BagFiles::is_manifest(const Folder& folder, const std::string& name) {
  if (can_compute(algorithm_of(name))) return true;
  if (algorithm_of(name).empty() || folder.kind_of(name) != S_IFREG) return false;
  std::string start(16, ' ');  // Longer than a date or a serial number in a list of files.
  folder.open(name).read_at(0, start);
  return detail::from_hex(start).has_value();
}

bool BagFiles::looks_like_bag(const Folder& folder) {
  if (folder.has(tag_files::declaration) || folder.has(tag_files::staging)) return true;
  return folder.has("data") && std::ranges::any_of(folder.list(""), [&](const std::string& name) {
           return is_manifest(folder, name);
         });
}

BagFiles::BagFiles(const Folder& folder, const Context& context)
    : folder_{folder}, context_{context} {
  if (!has(tag_files::declaration)) {
    const std::string bag = path().string();
    if (has(tag_files::staging)) refuse("{} is an unfinished bag; run its export again", bag);
    if (!looks_like_bag(folder)) refuse("{} is not a bag: it has no bagit.txt", bag);
    refuse("{} is a broken bag: it has data/ and a manifest, but no bagit.txt; put that back", bag);
  }
  read_declaration();
}

void BagFiles::read_declaration() {
  constexpr std::array<std::string_view, 2> labels{"BagIt-Version", "Tag-File-Character-Encoding"};
  const std::string name = (path() / tag_files::declaration).string();
  if (has_needless_mark(open_tag(tag_files::declaration), encoding_)) {
    refuse("{} begins with a byte order mark, which BagIt forbids; save it as UTF-8 without one",
           name);
  }
  std::vector<std::string> values;
  each_line(tag_files::declaration, [&](std::string_view line) {
    if (values.size() == labels.size()) refuse("BagIt allows only two lines here");
    const std::string label{labels.at(values.size())};
    const TagElement element = parse_element(line);
    if (element.label != detail::lower_case(label) || element.value.empty()) {
      refuse("expected {}: VALUE", label);
    }
    values.push_back(element.value);
    version_ = values.front();
    if (!is_known_version(version_)) {
      refuse("it gives the BagIt-Version {}, and only 0.9x and 1.0 can be read",
             detail::quote(version_));
    }
    if (!is_draft()) require_exact(element);
  });
  if (values.size() < labels.size()) refuse("{} lacks its line {}", name, labels.at(values.size()));
  encoding_ = values.back();
}

bool BagFiles::may_hide_files() const {
  return folder_.has(tag_files::staging) &&
         ::faccessat(folder_.descriptor(), std::string{tag_files::staging}.c_str(), X_OK,
                     AT_EACCESS) != 0;
}

std::vector<std::string> BagFiles::names() const {
  std::vector<std::string> own = folder_.list("");
  if (!folder_.has(staged::next)) return own;
  std::vector<std::string> all;
  std::ranges::set_union(own, folder_.list(staged::next), std::back_inserter(all));
  return all;
}

bool BagFiles::has(std::string_view name) const {
  return folder_.has(staged::find_tag(folder_, name));
}

File BagFiles::open_tag(std::string_view name) const {
  return folder_.open(staged::find_tag(folder_, name));
}

void BagFiles::each_line(std::string_view name, const TakeLine& take) const {
  for_each_line(open_tag(name), encoding_, take);
}

void BagFiles::list_payload(Tree& payload, Run& run) const {
  if (has("data")) payload.scan(folder_, "data", run);
  if (!folder_.has(staged::waiting) || !has(tag_files::records)) return;
  each_line(tag_files::records, [&](std::string_view line) {
    const std::optional<File> file = open_waiting(line);
    if (!file) return;
    payload.put({.path = parse_record(line).file,
                 .size = static_cast<std::uint64_t>(file->status().st_size)});
  });
}

File BagFiles::open_payload(const Tree::Listed& file) const {
  std::optional<File> waiting = open_waiting(file.record);
  return waiting ? std::move(*waiting) : folder_.open("data/" + file.path);
}

std::optional<File> BagFiles::open_waiting(std::string_view record) const {
  if (record.empty() || !folder_.has(staged::waiting)) return std::nullopt;
  const std::string name = staged::waiting_name(to_string(parse_record(record).record.system.id));
  return folder_.has(name) ? std::optional{folder_.open(name)} : std::nullopt;
}

}  // namespace st5800::bulk
