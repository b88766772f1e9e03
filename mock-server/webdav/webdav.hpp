#pragma once

#include "mock-server/webdav/exchange.hpp"

#include <map>
#include <mutex>

namespace st5800::mock {

/// After a PUT has failed, rclone deletes whatever has the name, taking it for a part of its
/// upload. So a file that it has failed to overwrite is safe from it for a while. Thread-safe.
class SparedFiles {
 public:
  void note_refused_put(const Exchange& exchange, const ObjectId& id);
  bool must_spare(const Exchange& exchange, const ObjectId& id);

 private:
  std::mutex mutex_;
  std::map<ObjectId, Clock::TimePoint> until_;
};

/// Serves a hive's views under `/webdav`. Thread-safe.
class WebDav {
 public:
  static bool serves(const Request& request);
  void serve(Hive& hive, Member& cell, Connection& connection, Request& request);

 private:
  void dispatch(Exchange& exchange);
  void put(Exchange& exchange, const Path& path);
  void remove(Exchange& exchange, const Resource& resource);
  void make_folder(Exchange& exchange, const Path& path);

  MadeFolders made_;
  SparedFiles spared_;
  std::mutex naming_;  // Held from the last look for a name until a new file has it.
};

}  // namespace st5800::mock
