/* Compiles only if the headers keep Sun's layouts, in whichever language it is read. */
#include <hcclient.h>

#include <hc.h>
#include <hchost.h>
#include <stddef.h>

#define HOLDS(name, condition) typedef char holds_##name[(condition) ? 1 : -1]

HOLDS(oid, sizeof(hc_oid) == 61 && sizeof(hc_digest_algo) == 11 && sizeof(hc_digest) == 41);
HOLDS(scalars, sizeof(hc_long_t) == 8 && sizeof(hc_byte_t) == 2 && sizeof(hc_commit_ack) == 1060);
HOLDS(enums, sizeof(hcerr_t) == sizeof(int) && sizeof(hc_type_t) == sizeof(int));
HOLDS(errors, HCERR_NO_SUCH_OBJECT == 14 && HCERR_NULL_ARCHIVE == 23 &&
                  HCERR_READ_PAST_LAST_RESULT == 34 && HCERR_OUT_OF_MEMORY == 44 &&
                  HCERR_CLIENT_GAVE_UP == 61);
HOLDS(types, HC_UNKNOWN_TYPE == -1 && HC_CHAR_TYPE == 5 && HC_OBJECTID_TYPE == 10);
HOLDS(options,
      HCOPT_DEBUG_FLAGS == 10001 && HCOPT_DEBUG_FUNCTION == 30002 && HCOPT_LOW_SPEED_TIME == 3);

#ifdef __LP64__
HOLDS(record_size, sizeof(hc_system_record_t) == 152);
HOLDS(record_text, offsetof(hc_system_record_t, digest_algo) == 61 &&
                       offsetof(hc_system_record_t, data_digest) == 72);
HOLDS(record_numbers, offsetof(hc_system_record_t, size) == 120 &&
                          offsetof(hc_system_record_t, creation_time) == 128 &&
                          offsetof(hc_system_record_t, deleted_time) == 136);
HOLDS(record_flags, offsetof(hc_system_record_t, shredMode) == 144 &&
                        offsetof(hc_system_record_t, is_indexed) == 145);
HOLDS(value_layout, sizeof(hc_value_t) == 64 && offsetof(hc_value_t, hcv) == 8);
HOLDS(bytes_layout, sizeof(hc_bytearray_t) == 16 && offsetof(hc_bytearray_t, bytes) == 8);
#endif

/* Programs hold handles in plain pointers, and call read with no header of their own. */
long use_as_programs_do(char* host, char* buffer) {
  hc_value_t value = HC_EMPTY_VALUE_INIT;
  void* session = NULL;
  hc_session_create_ez(host, -1, &session);
  return value.hcv.hcv_long + read(0, buffer, 1) + close(0);
}
