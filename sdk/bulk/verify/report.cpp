#include "sdk/bulk/verify/report.hpp"

#include <st5800/version.hpp>

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/support/files/draft_file.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr int report_format = 2;

std::string finding_json(const Finding& finding) {
  Algorithms algorithms;
  for (const Sums* sums : {&finding.expected, &finding.seen}) {
    for (const auto& entry : *sums) algorithms.insert(entry.first);
  }
  Json json{{"id", text_or_null(finding.id)},
            {"verdict", to_string(finding.verdict)},
            {"checked", to_string(finding.checked)},
            {"path", finding.path},
            {"twin_of", text_or_null(finding.twin_of)},
            {"detail", finding.detail},
            {"size", finding.size ? Json(*finding.size) : Json()},
            {"algorithms", algorithms},
            {"expected", finding.expected},
            {"seen", finding.seen}};
  if (!finding.raw_record.empty()) json["raw_hex"] = hex(finding.raw_record);
  return line(json);
}

/// A name with one of these characters is escaped, and its line marked with a backslash.
std::string sum_line(std::string_view digest, std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    const std::size_t special = std::string_view{"\\\n\r"}.find(c);
    escaped +=
        special == std::string_view::npos ? std::string{c} : std::string{'\\', "\\nr"[special]};
  }
  // By itself, a dash stands for standard input.
  return fmt::format("{}{}  {}\n", escaped != name ? "\\" : "", digest,
                     name == "-" ? "./-" : escaped);
}

}  // namespace

fs::path check_outputs(const VerifyOptions& options) {
  std::string date = to_string(now());
  std::erase(date, ':');
  const fs::path report =
      options.report.empty()
          ? state_directory() / fmt::format("verify-{}-{}.jsonl", date, ::getpid())
          : options.report;
  std::set<fs::path> taken;
  for (const fs::path& state : {options.catalogue, options.journal}) {
    if (!state.empty()) taken.insert(fs::absolute(state).lexically_normal());
  }
  for (const auto& [given, what] :
       {std::pair{report, "report"}, {options.html, "summary"}, {options.sums, "list of sums"}}) {
    if (given.empty()) continue;
    check_local(given, fmt::format("a {}", what));
    const fs::path path = fs::absolute(given);
    if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) {
      refuse("{} exists; give a new name for the {}", path.string(), what);
    }
    if (!taken.insert(path.lexically_normal()).second) {
      refuse("{} is given for two files; give another name for the {}", path.string(), what);
    }
    make_parents(path);
    if (::access(path.parent_path().c_str(), W_OK) != 0) {
      detail::throw_errno("write", path, ErrorCode::invalid_argument);
    }
  }
  return fs::absolute(report);
}

void write_new_file(const fs::path& path, const std::function<void(const detail::File&)>& write) {
  detail::DraftFile draft{path};
  write(draft.file());
  // Another run may have taken the name since it was chosen. This claim goes if the file fails.
  detail::DraftFile claim{{path, O_WRONLY | O_CREAT | O_EXCL}, {path}};
  draft.publish({path});
  claim.keep();
}

std::string tool_version() {
  return fmt::format("{}.{}.{}", ST5800_VERSION_MAJOR, ST5800_VERSION_MINOR, ST5800_VERSION_PATCH);
}

void write_report(const Findings& findings, const Provenance& provenance,
                  const Verification& result) {
  Json heading = write_provenance(provenance, report_format);
  heading["date"] = to_string(now());
  heading["version"] = tool_version();
  heading["catalogue"] = result.catalogue.string();
  heading["baseline"] = result.baseline;
  for (const auto& [verdict, number] : result.counts) heading[to_string(verdict)] = number;
  heading["good earlier"] = result.unchanged;
  heading["twins"] = result.duplicates;
  heading["unreadable"] = result.unreadable;
  Json& gone = heading["gone"] = Json::object();
  for (const auto& [fate, number] : result.gone) gone[to_string(fate)] = number;
  heading["objects"] = result.listed.objects;
  heading["bytes"] = result.listed.bytes;
  heading["not_due"] = result.not_due.objects;
  heading["overdue"] = result.overdue.objects;
  heading["overdue_bytes"] = result.overdue.bytes;
  write_new_file(result.report, [&](const detail::File& report) {
    report.write(line(heading));
    findings.each([&](const Finding& finding) { report.write(finding_json(finding)); });
  });
}

std::uint64_t write_sums(const fs::path& path, const TreeList& tree, const Catalogue& catalogue,
                         const FileFields& fields, Timestamp began) {
  std::uint64_t left_out = 0;
  BagNames names{{.is_for_bag = false}};
  write_new_file(path, [&](const detail::File& file) {
    tree.each_file([&](const TreeEntry& entry, const ObjectId& item) {
      const SystemRecord& system = entry.record.value();
      const std::string name = names.choose(entry.local_name, system.id, item, false);
      const std::optional<Catalogued> known = catalogue.find(system.id);
      std::string digest = known ? known->sha256 : "";
      if (known && digest.empty()) {
        digest = fields.sha256(catalogue.record_of(*known).value_or(AnyRecord{}).fields);
      }
      if (!digest.empty()) return file.write(sum_line(digest, name));
      left_out += system.created < began ? 1 : 0;
    });
  });
  return left_out;
}

}  // namespace st5800::bulk
