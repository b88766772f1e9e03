#include "sdk/bulk/export/payload.hpp"

#include "sdk/bulk/bagit/bag_writer.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <array>

namespace st5800::bulk {
namespace {

Sums fetch_into(const File& file, const Client& archive, const SystemRecord& system,
                const Algorithms& algorithms, const RetrieveOptions& options) {
  Digests digests{algorithms};
  const auto write = [&](std::string_view data) {
    file.write(data);
    digests.add(data);
  };
  const auto restart = [&] {
    file.clear();
    digests = Digests{algorithms};
  };
  archive.retrieve(system, Sink::callback(write, restart), options);
  return digests.finish();
}

}  // namespace

std::optional<Sums> examine(const Folder& bag, const std::string& name, const SystemRecord& system,
                            const Context& context) {
  if (bag.kind_of(name) != S_IFREG) return std::nullopt;
  Algorithms algorithms = bag_algorithms();
  algorithms.insert("sha1");
  try {
    Sums sums = sums_of(bag.open(name), algorithms, context);
    if (sums.extract("sha1").mapped() == to_string(system.sha1)) return sums;
  } catch (const Error& error) {
    const bool is_denied = error.detail().os_error == EACCES;
    if (error.code() != ErrorCode::io || is_denied || lacks_descriptors(error)) throw;
  }
  return std::nullopt;
}

Download::Download(const Client& archive, const SystemRecord& system, const Folder& staging,
                   const Algorithms& algorithms, const RetrieveOptions& options)
    : draft{staging.create(to_string(system.id)),
            {staging.path() / to_string(system.id), staging.descriptor()}},
      sums{fetch_into(draft.file(), archive, system, algorithms, options)} {}

Download::Download(const Client& archive, const SystemRecord& system,
                   const std::filesystem::path& target, const RetrieveOptions& options)
    : draft{target}, sums{fetch_into(draft.file(), archive, system, {}, options)} {}

void set_mtime(const File& file, Timestamp mtime) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(mtime);
  const timespec wanted{seconds.time_since_epoch().count(), (mtime - seconds).count() * 1'000'000};
  // A file that is right to the millisecond is not touched.
  const timespec has = file.status().st_mtim;
  if (has.tv_sec == wanted.tv_sec && has.tv_nsec / 1'000'000 == wanted.tv_nsec / 1'000'000) return;
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, wanted}};
  ::futimens(file.descriptor(), times.data());
}

}  // namespace st5800::bulk
