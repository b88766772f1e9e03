#pragma once

#include "sdk/client/paging/fetcher.hpp"

#include <map>
#include <memory>
#include <optional>

namespace st5800::detail::client {

/// The records that a hive has gained since a position. Each cell has a clock and an index of its
/// own, so each is asked for what was created since its own Mark.
class Feed final : public Rows {
 public:
  Feed(std::shared_ptr<Session> session, Query query, ChangeOptions options);

  bool has_next() override { return fetcher_->has_next(); }
  bool is_ready() const override { return fetcher_->is_ready(); }
  const Row& take() override;
  std::string position() const override;
  const Fetcher& fetcher() const override { return *fetcher_; }

 private:
  Query query_for(CellId cell);
  Mark look_at(CellId cell);
  std::vector<ObjectId> surviving(std::vector<ObjectId> witnesses);
  std::string identity() const;

  std::shared_ptr<Session> session_;
  Query query_;
  ChangeOptions options_;
  Call call_;
  std::map<CellId, Mark> marks_;
  std::set<CellId> looked_at_;  // Their marks have this call's readings of the clocks.
  std::optional<Fetcher> fetcher_;
};

}  // namespace st5800::detail::client
