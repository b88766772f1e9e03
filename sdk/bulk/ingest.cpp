#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/store_log.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t most_faults_listed = 20;

Timestamp to_timestamp(const timespec& time) {
  return Timestamp{std::chrono::seconds{time.tv_sec} +
                   std::chrono::milliseconds{time.tv_nsec / 1'000'000}};
}

/// It changes whenever the file does. Unlike the mtime, the ctime cannot be set back.
std::string stamp_of(const struct stat& status) {
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// Some file systems keep times to 2 s, so a file this new could change and keep its stamp.
bool is_too_new_to_trust(const struct stat& status) {
  return now() - to_timestamp(status.st_ctim) < 2s;
}

class Ingest {
 public:
  Ingest(const Client& archive, const fs::path& tree, const IngestOptions& options)
      : archive_{archive},
        options_{options},
        folder_{tree},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    const fs::path journal = journal_path(options_.journal, "ingest", folder_.path().string());
    if (folder_.contains(journal)) {
      refuse(Remedy::journal, "the journal {} is inside the tree; give one outside it",
             journal.string());
    }
    read_source();
    if (!options_.sheet.empty()) attach_sheet();
    open_journal(journal);
    if (const auto gap = bag_ ? bag_->incompleteness() : std::nullopt) run_.fail(*gap);
    if (const auto caveat = bag_ ? bag_->caveat() : std::nullopt) run_.notice(*caveat);

    run_.begin(options_.dry_run ? "checking" : "storing", tree_.files(), tree_.bytes());
    for (auto file = tree_.after(""); file && !run_.stopped(); file = tree_.after(file->path)) {
      submit(*file);
    }
    stores_->finish();
    summary_.missing_cells = stores_->hive().missing();
    return summary_;
  }

 private:
  struct Job {
    Tree::Listed listed{};
    Metadata given{};  ///< By the bag's record and the sheet.
  };

  bool restoring() const { return bag_ && bag_->provenance(); }

  void read_source() {
    schema_ = archive_.schema(run_.context());
    if (!options_.plain &&
        (folder_.has(tag_files::declaration) || folder_.has(tag_files::staging))) {
      bag_.emplace(folder_, run_.context());
      run_.notice(
          "this is a BagIt bag, so only its payload is stored; a plain ingest stores every file",
          Remedy::plain);
    }
    if (restoring()) {
      check_schemas(bag_->fields_in_use(), "the bag's", schema_, options_.fields);
      file_fields_.emplace(schema_, FieldMap{});
    } else {
      file_fields_.emplace(schema_, options_.fields).require_all();
    }
    tree_.scan(folder_, bag_ ? "data" : "", run_);
    try {
      if (bag_) bag_->annotate(tree_);
    } catch (const Error& error) {
      ErrorDetail detail = error.detail();
      if (error.code() == ErrorCode::invalid_argument) detail.remedies.insert(Remedy::plain);
      throw Error{error.code(), error.what(), detail};
    }
  }

  void attach_sheet() {
    rows_ = read_sheet(options_.sheet, schema_, options_.sheet_options);
    std::vector<std::string> faults;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::string fault = attach_row(i);
      if (fault.empty()) continue;
      faults.push_back(
          fmt::format("row {}, column path: {} {}", rows_[i].row, rows_[i].path, fault));
    }
    if (const std::size_t all = faults.size(); all > 0) {
      faults.resize(std::min(all, most_faults_listed));
      refuse("{} does not fit {} in {} of its rows:\n{}", options_.sheet.string(),
             folder_.path().string(), all, fmt::join(faults, "\n"));
    }
    if (const std::uint64_t bare = tree_.files() - rows_.size(); bare > 0) {
      run_.notice(fmt::format("files with no row in the sheet: {}", bare));
    }
  }

  /// What is wrong with the row's path. Empty if nothing is.
  std::string attach_row(std::size_t index) {
    const std::string spelling = rows_[index].path;
    std::vector<std::string> found = tree_.find(spelling);
    for (const std::string& prefix :
         {std::string{bag_ ? "data/" : ""}, (folder_.path() / (bag_ ? "data/" : "")).string()}) {
      if (!found.empty() || prefix.empty() || !spelling.starts_with(prefix)) continue;
      found = tree_.find(spelling.substr(prefix.size()));
    }
    if (found.empty()) found = tree_.find(path_from_cell(spelling));
    if (found.empty()) return "is not a regular file in the tree; paths start from its top";
    if (found.size() > 1) return fmt::format("could be {}", fmt::join(found, " or "));

    Tree::Listed file = *tree_.get(found.front());
    if (file.row != 0) return fmt::format("is the file of row {} too", rows_[file.row - 1].row);
    file.row = index + 1;
    tree_.put(file);
    return "";
  }

  void open_journal(const fs::path& path) {
    journal_.emplace(path, "ingest", options_.dry_run);
    const std::string tree = folder_.path().string();
    // A tree that has moved keeps its journal, since each file is compared with its entry anyway.
    const std::string owner = journal_->setting("tree").value_or(tree);
    if (std::error_code ignored; owner != tree && fs::exists(owner, ignored)) {
      refuse(Remedy::journal, "{} is the journal of {}; give this tree its own", path.string(),
             owner);
    }
    journal_->accept();
    journal_->set("tree", tree);
    if (options_.journal.empty() && !options_.dry_run)
      run_.notice("the journal is " + path.string());
    stores_.emplace(*journal_, archive_, options_.fields, run_);
  }

  Job prepare(const Tree::Listed& file) {
    Job job{file, file.row != 0 ? rows_[file.row - 1].metadata : Metadata{}};
    if (file.record.empty()) return job;
    const AnyRecord record = parse_record(file.record).record;
    job.given.merge(mapped(options_.fields, record.fields));
    if (record.unreadable) {
      ++summary_.unreadable;
      run_.notice(fmt::format(
          "{} is stored without its fields, which cannot be read; the bag's {} has its raw record",
          file.path, tag_files::records));
    }
    return job;
  }

  void submit(const Tree::Listed& file) {
    const auto job = std::make_shared<const Job>(prepare(file));
    const auto item = [this, job](const Entry& entry) {
      return Run::Item{.name = job->listed.path,
                       .bytes = job->listed.size,
                       .work = [this, job, entry](const Progress& progress) {
                         return take(*job, entry, progress);
                       }};
    };
    stores_->submit({.key = file.path,
                     .version = std::to_string(file.size),
                     .store_id = random_store_id(),
                     .item = item});
  }

  /// Runs on a worker.
  Run::Finish take(const Job& job, Entry entry, const Progress& progress) {
    const std::string& path = job.listed.path;
    if (bag_) BagReader::check_listed(job.listed);
    const File file = folder_.open(bag_ ? "data/" + path : path);
    const struct stat status = file.status();
    const std::string stamp = is_too_new_to_trust(status) ? "" : stamp_of(status) + job.listed.sums;
    const std::string fields = fingerprint_of(job.given);

    std::optional<Sums> sums;
    if (stamp.empty() || stamp != entry.stamp) sums = read(job, file, status);
    entry.indexed |= options_.dry_run;  // Or confirm() would have it indexed.
    const bool same_data = !sums || sums->at("sha256") == entry.sha256;
    const auto held = same_data ? stores_->confirm(entry) : std::nullopt;
    entry.stamp = stamp;
    // A run without the sheet does not undo a run with it.
    const bool same_row = fields.empty() || fields == entry.fields;
    if (!held || !same_row) entry.fields = fields;
    if (held && (same_row || is_up_to_date(*held, job, describe(job, status, entry.sha256)))) {
      return [this, path, entry] {
        stores_->keep(path, entry);
        announce(path, entry.id, true);
      };
    }

    if (!sums) sums = read(job, file, status);
    entry.sha256 = sums->at("sha256");
    Metadata metadata = describe(job, status, entry.sha256);
    const auto size = static_cast<std::uint64_t>(status.st_size);
    if (options_.dry_run) {
      return [this, path, size] {
        ++summary_.done;
        summary_.bytes += size;
        announce(path, std::nullopt, false);
      };
    }
    const StoreOptions how{.store_id = entry.store_id,
                           .resume = entry.resume,
                           .sha1 = parse_sha1(sums->at("sha1")),
                           .allow_read_only = restoring(),
                           .progress = progress,
                           .context = run_.context()};
    const auto read_at = [&](std::uint64_t offset, std::span<char> buffer) {
      return file.read_at(offset, buffer);
    };
    const Stored stored =
        held ? archive_.store_metadata(*entry.id, std::move(metadata), how)
             : archive_.store(Source::callback(size, read_at), std::move(metadata), how);
    return [this, path, entry, stored] {
      stores_->record(path, entry, stored);
      announce(path, stored.id, stored.found);
    };
  }

  /// The SHA-1 ties what is sent later to what is read now.
  Sums read(const Job& job, const File& file, const struct stat& before) const {
    const Algorithms wanted{"sha1", "sha256"};
    Sums sums =
        bag_ ? bag_->check(job.listed, file, wanted) : sums_of(file, wanted, run_.context());
    if (stamp_of(file.status()) != stamp_of(before)) {
      throw Error{ErrorCode::io, "it changed while it was read; run this again when it is at rest"};
    }
    return sums;
  }

  Metadata describe(const Job& job, const struct stat& status, const std::string& sha256) const {
    if (job.listed.row != 0) {
      check_digest(rows_[job.listed.row - 1].metadata, options_.fields, sha256);
    }
    Metadata fields = job.given;
    if (job.listed.record.empty()) {
      fields.merge(file_fields_->describe(job.listed.path, to_timestamp(status.st_mtim), sha256));
    }
    return schema_.fit(std::move(fields), restoring());
  }

  /// A file that was only touched needs no new record, but a time that was given does.
  bool is_up_to_date(const Record& held, const Job& job, const Metadata& wanted) const {
    const bool time_given = file_fields_->without_mtime(job.given).size() != job.given.size();
    const auto essence = [&](const Metadata& fields) {
      return fingerprint_of(time_given ? fields : file_fields_->without_mtime(fields));
    };
    return essence(held.fields) == essence(wanted);
  }

  void announce(const std::string& path, const std::optional<ObjectId>& id, bool unchanged) const {
    if (options_.on_file) options_.on_file({path_for_cell(path), id, unchanged});
  }

  const Client& archive_;
  const IngestOptions& options_;
  Folder folder_;
  Summary summary_;
  Schema schema_;
  std::optional<FileFields> file_fields_;
  std::optional<BagReader> bag_;
  Tree tree_;
  Sheet rows_;
  std::optional<Journal> journal_;
  std::optional<StoreLog> stores_;
  Run run_;
};

}  // namespace

Summary ingest(const Client& archive, const fs::path& tree, const IngestOptions& options) {
  return Ingest{archive, tree, options}.run();
}

}  // namespace st5800::bulk
