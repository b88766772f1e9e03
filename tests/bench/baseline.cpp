#include "sdk/wire/requests.hpp"
#include "tests/bench/canned_cell.hpp"
#include "tests/bench/contenders.hpp"
#include "tests/bench/workload.hpp"

#include <st5800/options.hpp>

#include <curl/curl.h>
#include <expat.h>

#include <stdexcept>

namespace st5800::bench {
namespace {

class Baseline : public Contender {
 public:
  explicit Baseline(int port) : url_{"http://127.0.0.1:" + std::to_string(port)} {
    Metadata metadata = five_fields(1);
    metadata.emplace(fields::store_id, Bytes(16));
    store_ = detail::wire::store_request(metadata);
    small_body_ = *store_.body + block().substr(0, small_size);
    for (const char* line : detail::wire::common_headers) add_header(line);
    for (const char* line : {"Honeycomb-Multicell-Config-Version: 1.0",
                             "Accept:", "Expect:", "Content-Type: application/octet-stream"}) {
      add_header(line);
    }
    set(CURLOPT_PROXY, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FAILONERROR, 1L);
    // As large as the SDK's, so that it does not win by its buffers.
    set(CURLOPT_BUFFERSIZE, 120L << 10);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 120L << 10);
    set(
        CURLOPT_WRITEFUNCTION, +[](char*, std::size_t, std::size_t count, void*) { return count; });
    set(CURLOPT_READDATA, &sent_);
    set(
        CURLOPT_READFUNCTION, +[](char* buffer, std::size_t, std::size_t count, void* offset) {
          auto& sent = *static_cast<std::uint64_t*>(offset);
          const std::size_t read = read_object(large_size, sent, {buffer, count});
          sent += read;
          return read;
        });
  }

  void store(const SystemRecord& record) override {
    const bool small = record.size == small_size;
    sent_ = 0;
    set(CURLOPT_POSTFIELDS, small ? small_body_.data() : nullptr);
    set(CURLOPT_POSTFIELDSIZE_LARGE,
        static_cast<curl_off_t>(small ? small_body_.size() : large_size));
    perform(store_);
  }

  void retrieve(const SystemRecord& record) override {
    set(CURLOPT_HTTPGET, 1L);
    perform(detail::wire::retrieve_request(record.id));
  }

  void read_rows() override {
    const detail::wire::Statement statement{"system.object_id IS NOT NULL", {}, five_names()};
    for (int page = 0; page < page_count; ++page) {
      const auto request =
          detail::wire::page_request(statement, page == 0 ? "" : cookie_of(page), page_rows);
      set(CURLOPT_POSTFIELDS, request.body->data());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
      perform(request);
    }
  }

 protected:
  template <typename Argument>
  void set(CURLoption option, Argument argument) {
    curl_easy_setopt(easy_.get(), option, argument);
  }

 private:
  void add_header(const char* line) { headers_.reset(curl_slist_append(headers_.release(), line)); }

  void perform(const detail::wire::Request& request) {
    curl_slist one_more{const_cast<char*>(request.header.c_str()), headers_.get()};
    set(CURLOPT_HTTPHEADER, request.header.empty() ? headers_.get() : &one_more);
    // As the SDK does, since libcurl is slower with the target in the URL.
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_REQUEST_TARGET, request.target.c_str());
    if (const CURLcode code = curl_easy_perform(easy_.get()); code != CURLE_OK) {
      throw std::runtime_error{curl_easy_strerror(code)};
    }
  }

  std::string url_;
  detail::wire::Request store_;
  std::string small_body_;
  std::uint64_t sent_ = 0;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

class StoreFloor final : public Baseline {
 public:
  explicit StoreFloor(int port) : Baseline{port} {
    set(CURLOPT_WRITEDATA, &reply_);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t count, void* reply) {
          static_cast<std::string*>(reply)->append(bytes, count);
          return count;
        });
  }

  void store(const SystemRecord& record) override {
    random_store_id();
    digest_of(record.size);
    reply_.clear();
    Baseline::store(record);
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser{
        XML_ParserCreate(nullptr), XML_ParserFree};
    if (XML_Parse(parser.get(), reply_.data(), static_cast<int>(reply_.size()), 1) !=
        XML_STATUS_OK) {
      throw std::runtime_error{"a reply is not XML"};
    }
  }

 private:
  std::string reply_;
};

}  // namespace

std::unique_ptr<Contender> make_baseline(int port) { return std::make_unique<Baseline>(port); }
std::unique_ptr<Contender> make_store_floor(int port) { return std::make_unique<StoreFloor>(port); }

}  // namespace st5800::bench
