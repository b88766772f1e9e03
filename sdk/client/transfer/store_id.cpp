#include "sdk/client/transfer/transfer.hpp"

#include <st5800/error.hpp>
#include <st5800/options.hpp>

#include <unistd.h>

#include <cerrno>

namespace st5800 {

StoreId random_store_id() {
  StoreId id{};
  if (::getentropy(id.data(), id.size()) != 0) {
    const int cause = errno;
    throw Error{
        ErrorCode::io, "the system gives no random bytes for a store id", {.os_error = cause}};
  }
  return id;
}

StoreId store_id_of_copy(const ObjectId& original) {
  return detail::client::store_id_from("mirror " + to_string(original));
}

}  // namespace st5800
