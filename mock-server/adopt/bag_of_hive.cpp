#include <st5800/exported_bag.hpp>

#include "mock-server/adopt/old_hive.hpp"
#include "sdk/wire/documents.hpp"

namespace st5800::mock {
namespace {

class BagOfHive final : public OldHive {
 public:
  BagOfHive(const std::filesystem::path& path, const Reporter& reporter)
      : bag_{path,
             {.on_failure = [&](const Error& error) { reporter.failure(error.what()); },
              .on_notice = reporter.notice}} {}

  bool is_live() const override { return false; }
  Schema schema() const override { return bag_.schema(); }

  Listing list(const std::function<void(const SystemRecord&)>& visit) override {
    Listing listing{bag_.cells(), bag_.whole() ? "" : "the bag is not whole"};
    bag_.each([&](const SystemRecord& record) {
      listing.cells.insert(record.id.cell());
      visit(record);
    });
    return listing;
  }

  std::string shortfall_without(const std::set<CellId>& /*cells*/) const override { return ""; }

  std::optional<NewRecord> find(const ObjectId& id) const override {
    const std::optional<RawRecord> raw = bag_.find(id);
    if (!raw) return std::nullopt;
    return NewRecord{
        .fields = raw->fields.value_or(Metadata{}),
        .document = raw->fields ? detail::wire::write_metadata(*raw->fields) : raw->document,
        .adopted = raw->system};
  }

  bool has_deleted(const ObjectId& id) const override { return bag_.is_withdrawn(id); }
  void read(const SystemRecord& record, const Write& write) const override {
    bag_.retrieve(record.id, write);
  }
  void check(const ObjectId& /*id*/) const override {}

 private:
  const bulk::ExportedBag bag_;
};

}  // namespace

std::unique_ptr<OldHive> bag_of_hive(const std::filesystem::path& path, const Reporter& reporter) {
  return std::make_unique<BagOfHive>(path, reporter);
}

}  // namespace st5800::mock
