#include "sdk/bulk/bagit/manifests.hpp"

#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/ranges.h>

#include <cerrno>
#include <set>
#include <utility>

namespace st5800::bulk {
namespace {

constexpr std::size_t most_breaches = 20;
constexpr const char* fetch_file = "fetch.txt";

std::string_view without_dot(std::string_view spelling) {
  return spelling.substr(spelling.starts_with("./") || spelling.starts_with(".\\") ? 2 : 0);
}

bool is_in_payload(std::string_view spelling) {
  return without_dot(spelling).starts_with("data/") || without_dot(spelling).starts_with("data\\");
}

std::string tag_file_for(std::string_view spelling) {
  if (spelling.starts_with('/')) refuse("{} is not a path within the bag", spelling);
  return path_from_manifest(without_dot(detail::trim(spelling)), true);
}

/// The file that a manifest means, or the one that it would be if there is none.
Tree::Listed payload_file_for(Tree& payload, std::string_view spelling) {
  if (!is_in_payload(spelling)) refuse("{} is not under data/", spelling);
  spelling = without_dot(spelling).substr(5);
  if (spelling.empty()) refuse("data/ is not a file");
  const std::string_view bare = spelling.substr(0, spelling.find_last_not_of(" \t") + 1);
  const std::string path = path_from_manifest(spelling, true);
  for (const std::string& reading : {path, path_from_manifest(spelling, false),
                                     std::string{spelling}, path_from_manifest(bare, true)}) {
    if (const auto found = payload.find(reading); found.size() == 1) {
      return payload.get(found.front()).value();
    }
  }
  return payload.get(path).value_or(Tree::Listed{.path = path, .exists = false});
}

/// A `%` may be written either way, as the commonest tools do not escape it.
bool spells_exactly(std::string_view spelling, const std::string& path) {
  return path_from_manifest(spelling, true) == path || path_from_manifest(spelling, false) == path;
}

}  // namespace

Manifests::Manifests(const BagFiles& bag) : bag_{bag} {
  if (bag.may_hide_files()) {
    add_notice(std::string{tag_files::staging},
               "is of an unfinished export, and only its owner can read it; a file that seems "
               "absent may wait there until that export is run again");
  }
  Algorithms of_tags;
  std::vector<std::string> unknown;
  for (const std::string& name : bag.names()) {
    const std::string payload = algorithm_in(name, "manifest-");
    const std::string algorithm = payload + algorithm_in(name, "tagmanifest-");
    if (can_compute(algorithm)) {
      (payload.empty() ? of_tags : algorithms_).insert(algorithm);
    } else if (!algorithm.empty()) {
      add_notice(name, "is for an unknown algorithm, so it is not checked");
      if (!payload.empty()) unknown.push_back(algorithm);
    }
  }
  for (const std::string& algorithm : of_tags) read_tag_manifest(algorithm);
  if (algorithms_.empty()) {
    if (unknown.empty()) refuse("the bag {} has no manifest", bag.path().string());
    refuse("the bag {} has a manifest only for an unknown algorithm: {}", bag.path().string(),
           fmt::join(unknown, ", "));
  }
  if (!bag.has("data")) add_breach("data", "is missing");
  read_bag_info();
}

std::set<std::string> Manifests::listed_tag_files() const {
  std::set<std::string> names;
  for (const auto& [name, sums] : checked_) {
    if (!sums.empty()) names.insert(name);
  }
  return names;
}

void Manifests::read_tag_manifest(const std::string& algorithm) {
  const std::string manifest = "tag" + payload_manifest(algorithm);
  std::set<std::string> listed;
  each_entry(manifest, algorithm, [&](const ManifestEntry& entry) {
    const std::string name = tag_file_for(entry.spelling);
    const bool is_new = listed.insert(name).second;
    if (bag_.is_draft()) return check_tag_file(manifest, name, {{algorithm, entry.hex}});
    if (is_in_payload(name) || !algorithm_in(name, "tagmanifest-").empty()) {
      return add_breach(manifest, fmt::format("lists {}, which BagIt 1.0 forbids", name));
    }
    if (!is_new) add_breach(manifest, fmt::format("lists {} twice", name));
    check_tag_file(manifest, name, {{algorithm, entry.hex}});
  });
  if (bag_.is_draft()) return;
  for (const std::string& other : algorithms_) {
    const std::string name = payload_manifest(other);
    if (!listed.contains(name)) add_breach(manifest, "does not list " + name);
  }
}

void Manifests::check_tag_file(const std::string& manifest, const std::string& name,
                               const Sums& sums) {
  const auto [known, is_new] = checked_.try_emplace(name);
  if (agree(known->second, sums)) return;
  try {
    known->second.merge(sums_of(bag_.open_tag(name), {sums.begin()->first}, bag_.context()));
  } catch (const Error& error) {
    if (error.detail().os_error != ENOENT) throw;
    const std::string words = fmt::format("is missing, although {} lists it", manifest);
    // Without one of these, a restore could lose records or undo withdrawals.
    if (name.starts_with(tag_files::own_folder)) {
      throw make_error(ErrorCode::integrity, "{} {}", (bag_.path() / name).string(), words);
    }
    if (is_new) add_breach(name, words);
    return;
  }
  if (agree(known->second, sums)) return;
  throw make_error(ErrorCode::integrity,
                   "{} does not match {}; restore it, or if it was changed on purpose, update the "
                   "tag manifests",
                   (bag_.path() / name).string(), manifest);
}

void Manifests::read_bag_info() {
  // The file had the other name until version 0.96.
  info_name_ = bag_.is_draft() && !bag_.has(tag_files::info) ? "package-info.txt" : tag_files::info;
  if (!bag_.has(info_name_)) return;
  bool is_first = true;
  each_line(info_name_, [&](std::string_view line) {
    const bool continues = !std::exchange(is_first, false) && line.find_first_of(" \t") == 0;
    if (continues) return;
    const TagElement element = parse_element(line);
    if (!bag_.is_draft()) require_exact(element);
    if (element.label != "payload-oxum") return;
    const Oxum oxum = parse_oxum(element.value);
    if (oxum_ && (!bag_.is_draft() || oxum != *oxum_)) refuse("Payload-Oxum is given twice");
    oxum_ = oxum;
  });
}

void Manifests::annotate(Tree& payload) {
  for (const std::string& algorithm : algorithms_) read_payload_manifest(algorithm, payload);
  if (!bag_.is_draft() && algorithms_.size() > 1) check_each_lists_all(payload);
  if (bag_.has(fetch_file)) read_fetch_file(payload);
}

void Manifests::read_payload_manifest(const std::string& algorithm, Tree& payload) {
  const std::string manifest = payload_manifest(algorithm);
  each_entry(manifest, algorithm, [&](const ManifestEntry& entry) {
    if (bag_.is_draft() && !is_in_payload(entry.spelling)) {
      return check_tag_file(manifest, tag_file_for(entry.spelling), {{algorithm, entry.hex}});
    }
    Tree::Listed file = payload_file_for(payload, entry.spelling);
    Sums sums = unpack(file.sums);
    if (const auto [earlier, is_new] = sums.emplace(algorithm, entry.hex); !is_new) {
      if (earlier->second != entry.hex) {
        refuse("{} is listed twice, with different digests", entry.spelling);
      }
      const std::string words = fmt::format("lists {} twice", entry.spelling);
      return bag_.is_draft() ? add_notice(manifest, words) : add_breach(manifest, words);
    }
    if (!spells_exactly(entry.spelling, "data/" + file.path)) {
      add_notice(manifest, fmt::format("has {}, which is read as the file data/{}",
                                       detail::quote(entry.spelling), file.path));
    }
    file.sums = pack(sums);
    payload.put(file);
  });
}

/// A file that none of them lists is a stray, which fails by itself.
void Manifests::check_each_lists_all(Tree& payload) {
  payload.each("", [&](const Tree::Listed& file) {
    const Sums sums = unpack(file.sums);
    for (const std::string& algorithm : algorithms_) {
      if (sums.empty() || sums.contains(algorithm)) continue;
      add_breach(payload_manifest(algorithm), "does not list data/" + file.path);
    }
  });
}

void Manifests::read_fetch_file(Tree& payload) {
  each_line(fetch_file, [&](std::string_view line) {
    std::string_view spelling = parse_fetch_entry(line);
    if (bag_.is_draft()) {
      if (spelling.starts_with('/')) spelling.remove_prefix(1);
      if (checked_.contains(std::string{spelling})) return;
    }
    const Tree::Listed file = payload_file_for(payload, spelling);
    if (file.sums.empty()) {
      add_breach(fetch_file, fmt::format("lists {}, which is in no manifest", spelling));
    } else if (!file.exists) {
      add_notice(fetch_file, "is not followed; fetch the files that the bag lacks first");
    }
  });
}

/// A file that is absent, a stray, or not of its record's size fails by itself, and by name.
void Manifests::check_oxum(Tree& payload) {
  if (!oxum_ || *oxum_ == Oxum{payload.bytes(), payload.files()}) return;
  Oxum found;
  Oxum listed;
  bool has_all = true;
  payload.each("", [&](const Tree::Listed& file) {
    found.files += file.exists ? 1 : 0;
    found.bytes += file.size;
    if (file.sums.empty()) return;
    ++listed.files;
    listed.bytes += file.record.empty() ? file.size : parse_record(file.record).record.system.size;
    has_all = has_all && file.exists;
  });
  if (found == *oxum_) return;
  const std::string gives = fmt::format("gives the Payload-Oxum {}.{}", oxum_->bytes, oxum_->files);
  if (listed.files != oxum_->files) {
    add_breach(info_name_, fmt::format("{}, but the number of files in the manifests is {}", gives,
                                       listed.files));
  } else if (has_all && listed.bytes != oxum_->bytes) {
    findings_.wrong_size = make_error(ErrorCode::integrity, "{} {}, but the files have {} bytes",
                                      (bag_.path() / info_name_).string(), gives, listed.bytes);
  }
}

void Manifests::each_line(const std::string& name, const TakeLine& take) {
  if (has_needless_mark(bag_.open_tag(name), bag_.encoding())) {
    add_notice(name, "begins with a byte order mark, which other tools may refuse");
  }
  bag_.each_line(name, take);
}

void Manifests::each_entry(const std::string& name, const std::string& algorithm,
                           const TakeEntry& take) {
  const std::size_t digits = 2 * detail::Hasher::size_of(algorithm);
  each_line(name, [&](std::string_view line) {
    const auto entry = parse_manifest_entry(line, digits);
    if (!entry || !entry->is_exact) {
      add_notice(name, "has a comment, an indent or a '*', which other tools may refuse");
    }
    if (entry) take(*entry);
  });
}

void Manifests::add_notice(const std::string& name, std::string_view words) {
  if (findings_.notices.contains(name)) return;
  findings_.notices[name] = fmt::format("{}/{} {}", bag_.path().string(), name, words);
}

void Manifests::add_breach(std::string_view name, std::string_view words) {
  if (findings_.breaches.size() == most_breaches) return;
  findings_.breaches.push_back(
      make_error(ErrorCode::integrity, "{}/{} {}", bag_.path().string(), name, words));
}

}  // namespace st5800::bulk
