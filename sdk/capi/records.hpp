#pragma once

#include "sdk/capi/values.hpp"

#include <st5800/record.hpp>

#include <vector>

namespace st5800::detail::capi {

/// A name-value record. It keeps its own schema, so it may outlive its session.
struct Nvr : Handle {
  struct Entry {
    Block name;
    CValue content;
    char* c_name() const { return static_cast<char*>(name.get()); }
  };

  explicit Nvr(const Schema& its_schema) : Handle{Kind::record}, schema{its_schema} {}

  /// Null if the record lacks the field.
  Entry* find(std::string_view name);
  /// For a name that the record lacks.
  void append(std::string_view name, CValue content);

  Schema schema;
  std::vector<Entry> entries;
};

Nvr& nvr_of(hc_nvr_t* handle);

/// The fields to store. Those that the cell fills in are left out, so that a retrieved record can
/// be stored again.
Metadata metadata_of(const Nvr& nvr);

}  // namespace st5800::detail::capi
