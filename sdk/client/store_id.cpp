#include <st5800/options.hpp>

#include "support/file.hpp"

#include <unistd.h>

namespace st5800 {

StoreId random_store_id() {
  StoreId id{};
  if (::getentropy(id.data(), id.size()) != 0) support::throw_errno("make", "a store id");
  return id;
}

}  // namespace st5800
