#include <st5800/async.hpp>

#include "sdk/client/async/dispatcher.hpp"

#include <algorithm>

namespace st5800 {

bool PendingCall::ready() const { return job_->is_ready(); }

void PendingCall::wait() const { job_->wait(std::nullopt); }

bool PendingCall::wait_for(std::chrono::nanoseconds longest) const {
  // Bounded, so that adding it to the time cannot overflow.
  constexpr std::chrono::nanoseconds century = std::chrono::years{100};
  return job_->wait(std::chrono::steady_clock::now() + std::clamp(longest, {}, century));
}

void PendingCall::cancel() const { job_->cancel(); }

void PendingCall::check() const {
  wait();
  job_->rethrow();
}

void PendingCall::when_ready(std::function<void(const PendingCall&)> callback) const {
  job_->when_ready(std::move(callback));
}

AsyncClient::AsyncClient(const Client& client, const AsyncOptions& options)
    : dispatcher_{std::make_shared<detail::client::Dispatcher>(client, options)} {}

AsyncClient::~AsyncClient() { dispatcher_->close(); }

std::shared_ptr<detail::client::Job> AsyncClient::add(
    std::function<void(const Client&, const Context&)> work, const Context& context) {
  return dispatcher_->add(std::move(work), context);
}

Future<Stored> AsyncClient::store(Source source, Metadata metadata, StoreOptions options) {
  const Context context = options.context;
  return submit(
      [source = std::move(source), metadata = std::move(metadata), options = std::move(options)](
          const Client& client, const Context& own) mutable {
        options.context = own;
        return client.store(std::move(source), std::move(metadata), options);
      },
      context);
}

Future<SystemRecord> AsyncClient::retrieve(const ObjectId& id, Sink sink, RetrieveOptions options) {
  const Context context = options.context;
  return submit(
      [id, sink = std::move(sink), options = std::move(options)](const Client& client,
                                                                 const Context& own) mutable {
        options.context = own;
        return client.retrieve(id, std::move(sink), options);
      },
      context);
}

Future<void> AsyncClient::retrieve(const SystemRecord& record, Sink sink, RetrieveOptions options) {
  const Context context = options.context;
  return submit(
      [record, sink = std::move(sink), options = std::move(options)](const Client& client,
                                                                     const Context& own) mutable {
        options.context = own;
        client.retrieve(record, std::move(sink), options);
      },
      context);
}

Future<Record> AsyncClient::retrieve_metadata(const ObjectId& id, const Context& context) {
  return submit(
      [id](const Client& client, const Context& own) { return client.retrieve_metadata(id, own); },
      context);
}

Future<void> AsyncClient::remove(const ObjectId& id, const Context& context) {
  return submit([id](const Client& client, const Context& own) { client.remove(id, own); },
                context);
}

void AsyncClient::wait() { dispatcher_->wait(); }

void AsyncClient::cancel() { dispatcher_->cancel(); }

}  // namespace st5800
