#include <st5800/results.hpp>

#include "sdk/client/fetcher.hpp"
#include "sdk/model/text.hpp"

namespace st5800 {

const Value* Row::find(std::string_view name) const {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if ((*columns_)[i] == name) return values_[i] ? &*values_[i] : nullptr;
  }
  model::refuse("the query did not ask for {}: add it with select() or require()",
                model::quoted(name));
}

const Value& Row::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  model::refuse("{} has no {}: use find(), or leave such objects out with require()",
                to_string(id_), model::quoted(name));
}

Results::Results(std::unique_ptr<client::Fetcher> fetcher) : fetcher_{std::move(fetcher)} {}
Results::Results(Results&& other) noexcept = default;
Results& Results::operator=(Results&& other) noexcept = default;
Results::~Results() = default;

const Row* Results::next() { return fetcher_->next(); }

std::optional<Timestamp> Results::integrity_time() const {
  const std::int64_t time = fetcher_->integrity_time().value_or(0);
  if (time <= 0) return std::nullopt;
  return Timestamp{std::chrono::milliseconds{time}};
}

bool Results::complete() const { return fetcher_->integrity_time().value_or(1) > 0; }

std::string Results::position() const { return fetcher_->position(); }

}  // namespace st5800
