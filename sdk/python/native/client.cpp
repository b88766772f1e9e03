// The calls of a Client. st5800/_client.py has their signatures and their contracts.

#include "sdk/python/native/module.hpp"
#include "sdk/python/native/records.hpp"
#include "sdk/python/native/streams.hpp"

#include <st5800/profile.hpp>

namespace st5800::python {

std::vector<std::string_view> words(CountOrder /*tag*/, Here /*tag*/) {
  return {"commonest_first", "ascending", "descending"};
}

void members(StoreOptions& it, auto& visit) {
  MEMBER(cell), MEMBER(store_id), MEMBER(resume), MEMBER(at_most_once), MEMBER(sha1);
  MEMBER(sha256_field), MEMBER(allow_read_only), MEMBER(progress);
}

void members(ItemOptions& it, auto& visit) {
  MEMBER(path_field), MEMBER(sha256_field), MEMBER(mtime_field), MEMBER(accept_partial);
  MEMBER(progress);
}

void members(CountByOptions& it, auto& visit) { MEMBER(current), MEMBER(order), MEMBER(limit); }

namespace {

Amendment read_amendment(py::handle set, py::handle unset) {
  return {from_python<Metadata>(set, "set"), from_python<std::vector<std::string>>(unset, "unset")};
}

Range read_range(py::handle offset, py::handle length) {
  const auto first = from_python<std::uint64_t>(offset, "offset");
  const auto count = from_python<std::optional<std::uint64_t>>(length, "length");
  if (count == 0) return {.first = std::numeric_limits<std::uint64_t>::max()};
  return {first, count ? std::optional{first + *count - 1} : std::nullopt};
}

/// `settings` has the text of each option, for set_option().
Client make_client(py::handle address, bool is_profile, py::handle settings,
                   std::shared_ptr<Clock> clock, py::handle seed) {
  bulk::Profile profile{.address = read_text(address, "address")};
  if (is_profile) profile = bulk::find_profile(profile.address);
  for (const auto& [name, text] :
       from_python<std::map<std::string, std::string>>(settings, "options")) {
    set_option(profile.options, name, text);
  }
  profile.options.clock = std::move(clock);
  profile.options.seed = from_python<std::optional<std::uint64_t>>(seed, "seed");
  profile.options.log = log_line;
  profile.options.log_level = LogLevel::debug;
  return Client{profile.address, std::move(profile.options)};
}

/// `object` is an OID or a system record.
py::object retrieve(const Client& client, py::handle object, py::handle into, py::handle offset,
                    py::handle length, py::handle progress) {
  RetrieveOptions options{.range = read_range(offset, length)};
  if (!progress.is_none()) options.progress = from_python<Progress>(progress, "progress");
  const bool is_known = py::hasattr(object, "sha1");
  SystemRecord record{.id = read_id(is_known ? object.attr("id") : object, "id")};
  if (is_known) {
    record.size = from_python<std::uint64_t>(object.attr("size"), "size");
    record.sha1 = from_python<Sha1>(object.attr("sha1"), "sha1");
  }
  PythonSink sink{into};
  without_gil([&](const Context& context) {
    if (is_known) return client.retrieve(record, sink.open(), within(context, options));
    record = client.retrieve(record.id, sink.open(), within(context, options));
  });
  if (into.is_none()) return sink.bytes();
  return is_known ? py::reinterpret_borrow<py::object>(object) : to_python(record);
}

void define_writes(py::class_<Client>& client) {
  define(client, "store",
         [](const Client& it, py::handle data, py::handle metadata, const py::dict& keywords) {
           const PythonSource source{data};
           const auto fields = from_python<Metadata>(metadata, "metadata");
           auto options = read_options<StoreOptions>(keywords);
           return wait_for([&](const Context& context) {
             return it.store(source.open(), fields, within(context, options));
           });
         });
  define(client, "store_metadata",
         [](const Client& it, py::handle oid, py::handle metadata, const py::dict& keywords) {
           const ObjectId id = read_id(oid, "id");
           const auto fields = from_python<Metadata>(metadata, "metadata");
           auto options = read_options<StoreOptions>(keywords);
           return wait_for([&](const Context& context) {
             return it.store_metadata(id, fields, within(context, options));
           });
         });
  define(client, "amend",
         [](const Client& it, py::handle oid, py::handle set, py::handle unset,
            const py::dict& keywords) {
           const ObjectId id = read_id(oid, "id");
           const Amendment amendment = read_amendment(set, unset);
           auto options = read_options<ItemOptions>(keywords);
           return wait_for([&](const Context& context) {
             return it.amend(id, amendment, within(context, options));
           });
         });
  define(client, "replace",
         [](const Client& it, py::handle oid, py::handle data, py::handle set, py::handle unset,
            const py::dict& keywords) {
           const ObjectId id = read_id(oid, "id");
           const PythonSource source{data};
           const Amendment amendment = read_amendment(set, unset);
           auto options = read_options<ItemOptions>(keywords);
           return wait_for([&](const Context& context) {
             return it.replace(id, source.open(), amendment, within(context, options));
           });
         });
  define(client, "withdraw",
         [](const Client& it, py::handle oid, py::handle why, const py::dict& keywords) {
           const ObjectId id = read_id(oid, "id");
           const std::string reason = read_text(why, "reason");
           auto options = read_options<ItemOptions>(keywords);
           return wait_for([&](const Context& context) {
             return it.withdraw(id, reason, within(context, options));
           });
         });
}

void define_searches(py::class_<Client>& client) {
  define(client, "count", [](const Client& it, const Query& query, py::handle current) {
    CountOptions options{.current = from_python<bool>(current, "current")};
    return wait_for(
        [&](const Context& context) { return it.count(query, within(context, options)); });
  });
  define(client, "count_by",
         [](const Client& it, py::handle field, const Query& query, const py::dict& keywords) {
           const std::string name = read_text(field, "field");
           auto options = read_options<CountByOptions>(keywords);
           return wait_for([&](const Context& context) {
             std::vector<std::pair<std::optional<Value>, std::uint64_t>> counts;
             it.count_by(name, query, within(context, options), [&](const Count& count) {
               counts.emplace_back(count.value, count.count);
             });
             return counts;
           });
         });
  define(client, "budget", [](const Client& it, const Query& query) {
    return wait_for([&](const Context& context) { return it.budget(query, context); });
  });
  define(client, "resolve", [](const Client& it, py::handle oids) {
    const auto ids = from_python<std::vector<std::string>>(oids, "ids");
    return wait_for([&](const Context& context) { return it.resolve(ids, context); });
  });
}

template <typename Result>
auto as_method(Result (Client::*call)(const ObjectId&, const Context&) const) {
  return [call](const Client& it, py::handle oid) {
    const ObjectId id = read_id(oid, "id");
    return wait_for([&](const Context& context) { return (it.*call)(id, context); });
  };
}

template <typename Result>
auto as_method(Result (Client::*call)(const Context&) const) {
  return [call](const Client& it) {
    return wait_for([&](const Context& context) { return (it.*call)(context); });
  };
}

}  // namespace

void define_client(py::module_& module) {
  py::class_<Clock, std::shared_ptr<Clock>>{module, "Clock"};  // NOLINT(bugprone-unused-raii)
  py::class_<Client> client{module, "Client"};
  module.attr("item_schema") = item_schema();
  define(module, "make_client", make_client);
  define_writes(client);
  define_searches(client);
  define(client, "retrieve", retrieve);
  define(client, "metadata", as_method(&Client::retrieve_metadata));
  define(client, "raw_metadata", as_method(&Client::retrieve_raw_metadata));
  define(client, "history", as_method(&Client::history));
  define(client, "remove", as_method(&Client::remove));
  define(client, "check_indexed", as_method(&Client::check_indexed));
  define(client, "date", as_method(&Client::date));
  define(client, "cells", as_method(&Client::cells));
  define(client, "missing_cells", as_method(&Client::missing_cells));
  define(client, "schema", [](const Client& it) {
    return wait_for([&](const Context& context) { return it.schema(context).fields(); });
  });
  define(client, "counters", [](const Client& it) { return to_python(it.counters()); });
}

}  // namespace st5800::python
