#include "sdk/capi/records.hpp"

#include "sdk/capi/session.hpp"

#include <algorithm>

namespace st5800::detail::capi {
namespace {

bool accepts(const Field& field, int type) {
  return type == c_type(field.type) || type == HC_STRING_TYPE ||
         (type == HC_BINARY_TYPE && field.type == Type::object_id);
}

/// The string or bytes of a value, if it has any.
void* memory_of(const hc_value_t& value) {
  if (is_c_string(value.hcv_type)) return &at(value.hcv.hcv_string);
  if (!is_bytes(value.hcv_type)) return nullptr;
  require(value.hcv.hcv_bytearray.len > 0);
  return &at(value.hcv.hcv_bytearray.bytes);
}

/// Takes over the value's memory with `release`, unless it throws.
void adopt(Nvr& nvr, const char* name, const hc_value_t& value, deallocator_t release) {
  require(accepts(field_of(nvr.schema, name), number_of(value.hcv_type)),
          HCERR_ILLEGAL_VALUE_FOR_METADATA);
  void* const memory = memory_of(value);
  if (nvr.find(name) == nullptr) nvr.append(name, {});
  CValue& content = nvr.find(name)->content;
  content.value = value;
  if (content.memory.get() != memory) content.memory = Block{memory, release};
}

void add(Nvr& nvr, const char* name, CValue content) {
  adopt(nvr, name, content.value, content.memory.get_deleter());
  std::ignore = content.memory.release();
}

template <typename Make>
hcerr_t add_made(hc_nvr_t* handle, const char* name, const Make& make) {
  return guarded([&] {
    Nvr& nvr = nvr_of(handle);
    add(nvr, name, CValue{make()});
  });
}

void add_text(Nvr& nvr, const char* name, const char* text) {
  add(nvr, name, parse(field_of(nvr.schema, name).type, text));
}

/// The value of a field that has one of the two types.
const hc_value_t& get(hc_nvr_t* handle, const char* name, hc_type_t type,
                      hc_type_t or_type = HC_BOGUS_TYPE) {
  Nvr& nvr = nvr_of(handle);
  const Nvr::Entry* const entry = nvr.find(text_of(name));
  require(entry != nullptr, HCERR_NO_SUCH_ATTRIBUTE);
  const hc_value_t& value = entry->content.value;
  require(value.hcv_type == type || value.hcv_type == or_type, HCERR_ILLEGAL_VALUE_FOR_METADATA);
  return value;
}

/// Hands each of `strings`, and `array` with pointers to them, over to the program.
char** hand_over(Block array, std::vector<Block>& strings) {
  auto** const pointers = static_cast<char**>(array.release());
  std::ranges::transform(strings, pointers,
                         [](Block& string) { return static_cast<char*>(string.release()); });
  return pointers;
}

}  // namespace

Nvr::Entry* Nvr::find(std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::c_name);
  return found == entries.end() ? nullptr : &*found;
}

void Nvr::append(std::string_view name, CValue content) {
  entries.push_back({copy_of(name), std::move(content)});
}

Nvr& nvr_of(hc_nvr_t* handle) { return open<Nvr>(handle, Kind::record, HCERR_INVALID_NVR); }

Metadata metadata_of(const Nvr& nvr) {
  Metadata metadata;
  for (const Nvr::Entry& entry : nvr.entries) {
    const std::string_view name = entry.c_name();
    if (!fields::is_system(name)) metadata.emplace(name, from_c(entry.content.value, name));
  }
  return metadata;
}

}  // namespace st5800::detail::capi

using namespace st5800;
using namespace st5800::detail::capi;

hcerr_t hc_nvr_create(hc_session_t* session, hc_long_t nslots, hc_nvr_t** nvrp) {
  clear(nvrp);
  return guarded([&] {
    const Schema& schema = connection_of(session)->schema();
    require(nslots >= 0 && nvrp != nullptr);
    *nvrp = create<Nvr>(schema).release();
  });
}

hcerr_t hc_nvr_free(hc_nvr_t* nvr) {
  return guarded([&] { Destroy{}(&nvr_of(nvr)); });
}

hcerr_t hc_nvr_add_value(hc_nvr_t* nvr, const char* name, hc_value_t value) {
  return guarded([&] { adopt(nvr_of(nvr), name, value, installed_deallocator()); });
}

hcerr_t hc_nvr_add_string(hc_nvr_t* nvr, const char* name, const char* value) {
  return add_made(nvr, name, [&] { return to_c(text_of(value), Type::string); });
}

hcerr_t hc_nvr_add_char(hc_nvr_t* nvr, const char* name, const char* value) {
  return add_made(nvr, name, [&] { return to_c(text_of(value), Type::latin1); });
}

hcerr_t hc_nvr_add_long(hc_nvr_t* nvr, const char* name, hc_long_t value) {
  return add_made(nvr, name, [&] { return to_c(value, Type::integer); });
}

hcerr_t hc_nvr_add_double(hc_nvr_t* nvr, const char* name, hc_double_t value) {
  return add_made(nvr, name, [&] { return to_c(value, Type::real); });
}

hcerr_t hc_nvr_add_date(hc_nvr_t* nvr, const char* name, const tm* value) {
  return add_made(nvr, name, [&] { return c_date(value); });
}

hcerr_t hc_nvr_add_time(hc_nvr_t* nvr, const char* name, time_t value) {
  return add_made(nvr, name, [&] { return c_time(value); });
}

hcerr_t hc_nvr_add_timestamp(hc_nvr_t* nvr, const char* name, const timespec* value) {
  return add_made(nvr, name, [&] { return c_timestamp(value); });
}

hcerr_t hc_nvr_add_binary(hc_nvr_t* nvr, const char* name, int size, const unsigned char* bytes) {
  return add_made(nvr, name, [&] {
    require(size > 0 && bytes != nullptr);
    return to_c(Bytes(bytes, bytes + size), Type::binary);
  });
}

hcerr_t hc_nvr_add_from_string(hc_nvr_t* nvr, const char* name, const char* value) {
  return guarded([&] { add_text(nvr_of(nvr), name, value); });
}

hcerr_t hc_nvr_get_count(hc_nvr_t* nvr, hc_long_t* countp) {
  return guarded([&] { at(countp) = std::ssize(nvr_of(nvr).entries); });
}

hcerr_t hc_nvr_get_value_at_index(hc_nvr_t* nvr, hc_long_t index, char** namep,
                                  hc_value_t* valuep) {
  return guarded([&] {
    const auto& entries = nvr_of(nvr).entries;
    require(index >= 0);
    require(index < std::ssize(entries), HCERR_NO_MORE_ATTRIBUTES);
    at(namep) = entries[index].c_name();
    at(valuep) = entries[index].content.value;
  });
}

hcerr_t hc_nvr_get_string(hc_nvr_t* nvr, const char* name, hc_string_t* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_STRING_TYPE, HC_CHAR_TYPE).hcv.hcv_string; });
}

hcerr_t hc_nvr_get_long(hc_nvr_t* nvr, const char* name, hc_long_t* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_LONG_TYPE).hcv.hcv_long; });
}

hcerr_t hc_nvr_get_double(hc_nvr_t* nvr, const char* name, hc_double_t* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_DOUBLE_TYPE).hcv.hcv_double; });
}

hcerr_t hc_nvr_get_date(hc_nvr_t* nvr, const char* name, tm* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_DATE_TYPE).hcv.hcv_tm; });
}

hcerr_t hc_nvr_get_time(hc_nvr_t* nvr, const char* name, time_t* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_TIME_TYPE).hcv.hcv_timespec.tv_sec; });
}

hcerr_t hc_nvr_get_timestamp(hc_nvr_t* nvr, const char* name, timespec* valuep) {
  return guarded([&] { at(valuep) = get(nvr, name, HC_TIMESTAMP_TYPE).hcv.hcv_timespec; });
}

hcerr_t hc_nvr_get_binary(hc_nvr_t* nvr, const char* name, int* sizep, unsigned char** bytesp) {
  return guarded([&] {
    const hc_value_t& value = get(nvr, name, HC_BINARY_TYPE, HC_OBJECTID_TYPE);
    at(sizep) = value.hcv.hcv_bytearray.len;
    at(bytesp) = value.hcv.hcv_bytearray.bytes;
  });
}

hcerr_t hc_nvr_create_from_string_arrays(hc_session_t* session, hc_nvr_t** nvrp, char** names,
                                         char** values, hc_long_t nitems) {
  if (const hcerr_t code = hc_nvr_create(session, nitems, nvrp); code != HCERR_OK) return code;
  const hcerr_t code = guarded([&] {
    require(nitems == 0 || (names != nullptr && values != nullptr));
    for (hc_long_t i = 0; i < nitems; ++i) add_text(nvr_of(*nvrp), names[i], values[i]);
  });
  return code == HCERR_XML_MALFORMED_XML ? HCERR_ILLEGAL_ARGUMENT : code;
}

hcerr_t hc_nvr_convert_to_string_arrays(hc_nvr_t* nvr, char*** namesp, char*** valuesp,
                                        int* nitemsp) {
  return guarded([&] {
    Nvr& record = nvr_of(nvr);
    require(namesp != nullptr && valuesp != nullptr && nitemsp != nullptr);
    std::vector<Block> names;
    std::vector<Block> values;
    for (const Nvr::Entry& entry : record.entries) {
      names.push_back(copy_of(entry.c_name()));
      values.push_back(copy_of(format(entry.content.value)));
    }
    Block name_array = allocate(names.size() * sizeof(char*));
    Block value_array = allocate(values.size() * sizeof(char*));
    *namesp = hand_over(std::move(name_array), names);
    *valuesp = hand_over(std::move(value_array), values);
    *nitemsp = static_cast<int>(names.size());
    Destroy{}(&record);
  });
}
