#include "tests/bench/contenders.hpp"
#include "tests/bench/workload.hpp"

#include <dlfcn.h>
#include <hcclient.h>

#include <stdexcept>

// Calls a function of the loaded library, which it looks up once.
#define CALL(function, ...)                                                              \
  [&] {                                                                                  \
    static auto* const found = reinterpret_cast<decltype(&(function))>(find(#function)); \
    check(found(__VA_ARGS__), #function);                                                \
  }()

namespace st5800::bench {
namespace {

class Peer final : public Contender {
 public:
  Peer(const std::filesystem::path& library, int port)
      : library_{::dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW)} {
    if (library_ == nullptr) throw std::runtime_error{::dlerror()};
    std::string host = "127.0.0.1";
    CALL(hc_session_create_ez, host.data(), port, &session_);
    CALL(hc_nvr_create, session_, 5, &fields_);
    for (const auto& [name, value] : five_fields(1)) {
      CALL(hc_nvr_add_from_string, fields_, std::string{name}.data(), to_string(value).data());
    }
  }

  void store(const SystemRecord& record) override {
    Transfer transfer{record.size};
    const auto read = [](void* cookie, char* buffer, long capacity) {
      auto& [size, done] = *static_cast<Transfer*>(cookie);
      const std::size_t count =
          read_object(size, done, {buffer, static_cast<std::size_t>(capacity)});
      done += count;
      return static_cast<long>(count);
    };
    hc_system_record_t stored{};
    CALL(hc_store_both_ez, session_, read, &transfer, fields_, &stored);
    expect(transfer.done == record.size);
  }

  void retrieve(const SystemRecord& record) override {
    Transfer transfer{record.size};
    const auto write = [](void* cookie, char* /*buffer*/, long length) {
      static_cast<Transfer*>(cookie)->done += length;
      return length;
    };
    hc_oid id{};
    to_string(record.id).copy(id, sizeof id - 1);
    CALL(hc_retrieve_ez, session_, write, &transfer, &id);
    expect(transfer.done == record.size);
  }

  void read_rows() override {
    std::vector<std::string> names = five_names();
    std::vector<char*> select;
    select.reserve(names.size());
    for (std::string& name : names) select.push_back(name.data());
    std::string where = "system.object_id IS NOT NULL";
    hc_query_result_set_t* results = nullptr;
    CALL(hc_query_ez, session_, where.data(), select.data(), 5, page_rows, &results);
    int rows = 0;
    for (int finished = 0;; ++rows) {
      hc_oid id{};
      hc_nvr_t* row = nullptr;
      CALL(hc_qrs_next_ez, results, &id, &row, &finished);
      if (finished != 0) break;
      CALL(hc_nvr_free, row);
    }
    CALL(hc_qrs_free, results);
    expect(rows == page_rows * page_count);
  }

 private:
  struct Transfer {
    std::uint64_t size;
    std::uint64_t done = 0;
  };

  void* find(const char* name) const {
    if (void* function = ::dlsym(library_, name)) return function;
    throw std::runtime_error{std::string{"the peer lacks "} + name};
  }

  static void check(hcerr_t code, const char* name) {
    if (code != HCERR_OK) throw std::runtime_error{name + (" gave error " + std::to_string(code))};
  }

  static void expect(bool whole) {
    if (!whole) throw std::runtime_error{"the peer stopped short"};
  }

  void* library_;  // It stays loaded, with its session, until the process ends.
  hc_session_t* session_ = nullptr;
  hc_nvr_t* fields_ = nullptr;
};

}  // namespace

std::unique_ptr<Contender> make_peer(const std::filesystem::path& library, int port) {
  return std::make_unique<Peer>(library, port);
}

}  // namespace st5800::bench
