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
              .on_notice = reporter.notice}},
        path_{std::filesystem::canonical(path)} {}

  std::string name() const override { return path_; }
  bool is_live() const override { return false; }
  Schema schema() const override { return bag_.schema(); }

  bulk::Coverage list(const std::function<void(const SystemRecord&)>& visit) override {
    bulk::Coverage listing = bag_.coverage();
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

  void read(const SystemRecord& record, const Write& write) const override {
    bag_.retrieve(record.id, write);
  }
  void check(const ObjectId& /*id*/) const override {}

 private:
  const bulk::ExportedBag bag_;
  const std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<OldHive> bag_of_hive(const std::filesystem::path& path, const Reporter& reporter) {
  return std::make_unique<BagOfHive>(path, reporter);
}

}  // namespace st5800::mock
