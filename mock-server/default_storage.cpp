// This is a file of its own so that tests can link the mock to another storage.

#include "mock-server/store/local/directory.hpp"

namespace st5800::mock {

std::unique_ptr<Storage> storage_for(const Options& options) {
  return std::make_unique<DataDirectory>(options.data);
}

}  // namespace st5800::mock
