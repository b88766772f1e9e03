#include <st5800/error.hpp>
#include <st5800/options.hpp>

#include <openssl/rand.h>

namespace st5800 {

StoreId random_store_id() {
  StoreId id{};
  if (RAND_bytes(id.data(), static_cast<int>(id.size())) != 1) {
    throw Error{ErrorCode::io, "OpenSSL cannot make random bytes for a store id"};
  }
  return id;
}

}  // namespace st5800
