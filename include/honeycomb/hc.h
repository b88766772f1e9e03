/* The StorageTek 5800 C API, release 1.1: scalar types, error codes and process-wide calls.
 * Names, numbers and layouts are those of Sun's library. See hcclient.h for the rest. */
#ifndef __HC__
#define __HC__

#include <sys/types.h>

#include "hchost.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef size_t hcsize_t;
typedef int64_t hc_buffer_index_t;
typedef uint32_t hc_string_index_t;
typedef uint32_t hc_handle_type_t;
typedef int64_t hc_long_t;
typedef int64_t hc_date_t;
typedef uint64_t hc_time_t;
typedef int64_t hc_timestamp_t;
typedef double hc_double_t;
typedef char* hc_string_t;
typedef short hc_byte_t;
typedef void hc_archive_t;

typedef struct hc_bytearray_ {
  int len;
  unsigned char* bytes;
} hc_bytearray_t;

/* The first three count the terminator. */
#define OID_HEX_CHRSTR_LENGTH 61
#define DIGEST_ALGO_CHRSTR_LENGTH 11
#define DIGEST_HEX_CHRSTR_LENGTH 41
#define COMMIT_ACK_HEX_CHRSTR_LENGTH 1060

#define RANGE_RETRIEVE_UNKNOWN_SIZE (-1)

typedef char hc_oid[OID_HEX_CHRSTR_LENGTH];
typedef char hc_digest_algo[DIGEST_ALGO_CHRSTR_LENGTH];
typedef char hc_digest[DIGEST_HEX_CHRSTR_LENGTH];
typedef char hc_commit_ack[COMMIT_ACK_HEX_CHRSTR_LENGTH];
typedef enum hc_digest_algs { HC_SHA1 } hc_digest_algs_t;

typedef struct hc_system_record_ {
  hc_oid oid;                 /* 60 hex digits. */
  hc_digest_algo digest_algo; /* "sha1". */
  hc_digest data_digest;      /* 40 hex digits. */
  hc_long_t size;
  hc_long_t creation_time; /* Milliseconds since 1970. */
  hc_long_t deleted_time;  /* Always 0. */
  char shredMode;          /* Always 0. */
  char is_indexed;         /* 1 once queries find the object. */
} hc_system_record_t;

typedef enum hc_err {
  HCERR_OK = 0,
  HCERR_NOT_INITED = 1,
  HCERR_ALREADY_INITED = 2,
  HCERR_INIT_FAILED = 3,
  HCERR_OOM = 4,
  HCERR_NOT_YET_IMPLEMENTED = 5,
  HCERR_SESSION_CREATE_FAILED = 6,
  HCERR_ADD_HEADER_FAILED = 7,
  HCERR_IO_ERR = 8,
  HCERR_FAILOVER_OCCURRED = 9,
  HCERR_CAN_CALL_AGAIN = 10,
  HCERR_GET_RESPONSE_CODE_FAILED = 11,
  HCERR_CONNECTION_FAILED = 12,
  HCERR_BAD_REQUEST = 13,
  HCERR_NO_SUCH_OBJECT = 14,
  HCERR_INTERNAL_SERVER_ERROR = 15,
  HCERR_FAILED_GETTING_FDSET = 16,
  HCERR_FAILED_CHECKING_FDSET = 17,
  HCERR_MISSING_SELECT_CLAUSE = 18,
  HCERR_URL_TOO_LONG = 19,
  HCERR_COULD_NOT_OPEN_FILE = 20,
  HCERR_FAILED_TO_WRITE_TO_FILE = 21,
  HCERR_NULL_SESSION = 22,
  HCERR_NULL_ARCHIVE = 23,
  HCERR_INVALID_ARCHIVE = 24,
  HCERR_INVALID_SESSION = 25,
  HCERR_INVALID_OID = 26,
  HCERR_NULL_HANDLE = 27,
  HCERR_INVALID_HANDLE = 28,
  HCERR_INVALID_SCHEMA = 29,
  HCERR_INVALID_RESULT_SET = 30,
  HCERR_INVALID_NVR = 31,
  HCERR_WRONG_HANDLE_FOR_OPERATION = 32,
  HCERR_HANDLE_IN_WRONG_STATE_FOR_OPERATION = 33,
  HCERR_READ_PAST_LAST_RESULT = 34,
  HCERR_XML_PARSE_ERROR = 35,
  HCERR_XML_MALFORMED_XML = 36,
  HCERR_XML_EXPECTED_LT = 37,
  HCERR_XML_INVALID_ELEMENT_TAG = 38,
  HCERR_XML_MALFORMED_START_ELEMENT = 39,
  HCERR_XML_MALFORMED_END_ELEMENT = 40,
  HCERR_XML_BAD_ATTRIBUTE_NAME = 41,
  HCERR_XML_BUFFER_OVERFLOW = 42,
  HCERR_BUFFER_OVERFLOW = 43,
  HCERR_OUT_OF_MEMORY = 44,
  HCERR_NO_SUCH_TYPE = 45,
  HCERR_ILLEGAL_VALUE_FOR_METADATA = 46,
  HCERR_NO_SUCH_ATTRIBUTE = 47,
  HCERR_NO_MORE_ATTRIBUTES = 48,
  HCERR_FAILED_GETTING_SILO_DATA = 49,
  HCERR_PLATFORM_NOT_INITED = 50,
  HCERR_PLATFORM_ALREADY_INITED = 51,
  HCERR_PLATFORM_INIT_FAILED = 52,
  HCERR_PLATFORM_HEADER_TOO_LONG = 53,
  HCERR_PLATFORM_TOO_LATE_FOR_HEADERS = 54,
  HCERR_PLATFORM_NOT_ALLOWED_FOR_GET = 55,
  HCERR_FAILED_TO_GET_SYSTEM_RECORD = 56,
  HCERR_PARTIAL_FILE = 57,
  HCERR_ABORTED_BY_CALLBACK = 58,
  HCERR_PLATFORM_GENERAL_ERROR = 59,
  HCERR_ILLEGAL_ARGUMENT = 60,
  HCERR_CLIENT_GAVE_UP = 61
} hcerr_t;

/* Returns how many bytes it supplied, 0 at the end, or a negative number to cancel the store. */
typedef long (*read_from_data_source)(void* cookie, char* buffer, long capacity);
/* Gets each byte once, in order, at most 16 KB at a time. Returns `length` to go on. */
typedef long (*write_to_data_destination)(void* cookie, char* buffer, long length);

typedef void* (*allocator_t)(size_t size);
typedef void (*deallocator_t)(void* p);
typedef void* (*reallocator_t)(void* p, size_t size);
typedef void (*hc_debug_function_t)(const char* format, ...);

#define HCOPTTYPE_LONG 0
#define HCOPTTYPE_HCLONG 10000
#define HCOPTTYPE_OBJPOINTER 20000
#define HCOPTTYPE_FUNCPOINTER 30000

typedef enum {
  /* An integer. Bit 1 logs failures and retries; any other bit logs each request too. */
  HCOPT_DEBUG_FLAGS = 10001,
  /* An hc_debug_function_t, which any thread may call. The default is hc_printf. */
  HCOPT_DEBUG_FUNCTION = 30002,
  /* A long: the seconds that one attempt may wait with no byte moving. 0 is no limit. */
  HCOPT_LOW_SPEED_TIME = 3
} hc_option;

/* Optional. Installs the allocator of handles, and of the strings and bytes in records.
 * A repeat call installs it too, but gives HCERR_ALREADY_INITED. */
HONEYCOMB_EXTERN hcerr_t hc_init(allocator_t a, deallocator_t d, reallocator_t r);
/* Frees nothing and keeps the allocator. Gives HCERR_NOT_INITED if it has nothing to undo. */
HONEYCOMB_EXTERN hcerr_t hc_cleanup(void);

/* The installed allocator. With none yet, these install the C library's, as a session does. */
HONEYCOMB_EXTERN void* hc_alloc(size_t size);
HONEYCOMB_EXTERN void hc_free(void* p);
HONEYCOMB_EXTERN void* hc_realloc(void* p, size_t size);

/* Writes one line to standard output. */
HONEYCOMB_EXTERN void hc_printf(const char* format, ...);
HONEYCOMB_EXTERN hcerr_t hc_set_debug_function(hc_debug_function_t fn);
HONEYCOMB_EXTERN hcerr_t hc_set_debug_flags(hc_long_t flags);
HONEYCOMB_EXTERN hcerr_t hc_set_global_parameter(hc_option option, ...);

/* Writes "SYSTEM Release RELEASE Version VERSION", or gives HCERR_BUFFER_OVERFLOW. */
HONEYCOMB_EXTERN hcerr_t hcoa_get_platform_name(char* name, int len);
/* A static string, such as "HCERR_NO_SUCH_OBJECT". */
HONEYCOMB_EXTERN char* hc_decode_hcerr(hcerr_t code);

#ifdef __cplusplus
}
#endif

#endif
