#pragma once

#include <st5800/record.hpp>

#include <filesystem>
#include <memory>

namespace st5800::bench {

/// A way of doing the client cases' work. Each call throws unless all of it was done.
class Contender {
 public:
  virtual ~Contender() = default;

  /// Stores an object of the record's size, with five fields.
  virtual void store(const SystemRecord& record) = 0;
  virtual void retrieve(const SystemRecord& record) = 0;
  /// Reads every page of a query that requires five fields.
  virtual void read_rows() = 0;
};

/// A bare libcurl keep-alive loop on the SDK's bytes. It encodes, decodes and checks nothing.
std::unique_ptr<Contender> make_baseline(int port);
/// The baseline, with the calls that a store makes into other libraries: it draws a store id,
/// hashes the data and has expat read the reply. It encodes nothing and uses no result.
std::unique_ptr<Contender> make_store_floor(int port);

/// Any build of libhoneycomb.so.
std::unique_ptr<Contender> make_peer(const std::filesystem::path& library, int port);

}  // namespace st5800::bench
