#include "sdk/bulk/objects.hpp"

namespace st5800::bulk {

std::string address_of(const Client& client, const Context& context) {
  return client.cells(context).at(0).address;
}

Inventory::Inventory(const Client& client, const std::string& where, const Context& context)
    : results_{client.query(
          (where.empty() ? Query{} : Query{where}).select({std::string{fields::object_size}}),
          {.accept_partial = true, .context = context})} {}

void Inventory::read(Summary& summary,
                     const std::function<void(const ObjectId&, std::uint64_t)>& visit) {
  for (const Row& row : results_) {
    const Value* const size = row.find(fields::object_size);
    visit(row.id(), size != nullptr ? size->as<std::int64_t>() : 0);
  }
  summary.integrity_time = results_.integrity_time();
  summary.index_complete = results_.complete();
}

std::optional<Record> find_record(const Client& client, const ObjectId& id,
                                  const Context& context) {
  try {
    return client.retrieve_metadata(id, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

void fetch(const Client& client, const SystemRecord& record, const std::function<Sink()>& start,
           const RetrieveOptions& options) {
  constexpr int most_passes = 4;
  std::string last_mismatch;  // It quotes the digest, so it repeats only if the data does.
  for (int pass = 1;; ++pass) {
    try {
      return client.retrieve(record, start(), options);
    } catch (const Error& error) {
      const bool settled = pass == most_passes || error.what() == last_mismatch;
      if (error.code() != ErrorCode::integrity || settled) throw;
      last_mismatch = error.what();
    }
  }
}

Timestamp now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace st5800::bulk
