/* The StorageTek 5800 C API, release 1.1: sessions, records, stores, retrieves and queries.
 *
 * A session, with everything made from it, belongs to one thread at a time. Separate sessions run
 * in parallel, within one limit on requests for the whole process. Calls retry through a failover.
 * A call that makes a handle sets it to null when it fails. */
#ifndef __HCCLIENT__
#define __HCCLIENT__

#include <time.h>

#include "hc.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum hc_types_ {
  HC_UNKNOWN_TYPE = -1,
  HC_BOGUS_TYPE = 0,
  HC_STRING_TYPE = 1,
  HC_LONG_TYPE = 2,
  HC_DOUBLE_TYPE = 3,
  HC_BYTE_TYPE = 4,
  HC_CHAR_TYPE = 5,
  HC_BINARY_TYPE = 6,
  HC_DATE_TYPE = 7,
  HC_TIME_TYPE = 8,
  HC_TIMESTAMP_TYPE = 9,
  HC_OBJECTID_TYPE = 10
} hc_type_t;

typedef struct hc_value_ {
  hc_type_t hcv_type;
  union {
    hc_long_t hcv_long;
    hc_string_t hcv_string; /* A string or a char value, in UTF-8. */
    hc_double_t hcv_double;
    hc_byte_t hcv_byte;
    hc_bytearray_t hcv_bytearray; /* A binary value, or the 30 bytes of an object id. */
    struct tm hcv_tm;             /* A date: tm_year, tm_mon and tm_mday. */
    struct timespec hcv_timespec; /* A timestamp in UTC, or a time of day in tv_sec. */
  } hcv;
} hc_value_t;

/* clang-format off */
#define HC_EMPTY_VALUE_INIT {HC_BOGUS_TYPE, {0}}
/* clang-format on */

typedef void hc_session_t;
typedef void hc_schema_t;
typedef void hc_nvr_t;
typedef void hc_pstmt_t;
typedef void hc_query_result_set_t;
typedef void hc_unique_values_result_set_t;

/* A static string, such as "long". */
HONEYCOMB_EXTERN char* hc_decode_hc_type(hc_type_t type);

/* Sessions. What the getters give belongs to the session. */

/* Fetches the schema. Port -1 means 8080. */
HONEYCOMB_EXTERN hcerr_t hc_session_create_ez(const char* host, int port, hc_session_t** sessionp);
HONEYCOMB_EXTERN hcerr_t hc_session_free(hc_session_t* session);
HONEYCOMB_EXTERN hcerr_t hc_session_get_schema(hc_session_t* session, hc_schema_t** schemap);
/* The HTTP status of the last call (0 if no reply came), and why it failed (never null). */
HONEYCOMB_EXTERN hcerr_t hc_session_get_status(hc_session_t* session, int32_t* responsep,
                                               char** errstrp);
HONEYCOMB_EXTERN hcerr_t hc_session_get_host(hc_session_t* session, char** hostp, int* portp);
HONEYCOMB_EXTERN hcerr_t hc_session_get_archive(hc_session_t* session, hc_archive_t** archivep);
/* The errno value and the libcurl code of the last call. */
HONEYCOMB_EXTERN hcerr_t hc_session_get_platform_result(hc_session_t* session,
                                                        int32_t* connect_errnop,
                                                        int32_t* platform_resultp);

/* The schema as it was when its session began. An unknown name gives
 * HCERR_ILLEGAL_VALUE_FOR_METADATA. */

HONEYCOMB_EXTERN hcerr_t hc_schema_get_count(hc_schema_t* schema, hc_long_t* countp);
HONEYCOMB_EXTERN hcerr_t hc_schema_get_type_at_index(hc_schema_t* schema, hc_long_t index,
                                                     char** namep, hc_type_t* typep);
HONEYCOMB_EXTERN hcerr_t hc_schema_get_type(hc_schema_t* schema, const char* name,
                                            hc_type_t* typep);
/* -1 for a field with no declared length. */
HONEYCOMB_EXTERN hcerr_t hc_schema_get_length(hc_schema_t* schema, const char* name, int* lengthp);

/* Name-value records. The caller frees each one, whether it was created, retrieved or a row. */

/* `nslots` is only a hint. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_create(hc_session_t* session, hc_long_t nslots, hc_nvr_t** nvrp);
HONEYCOMB_EXTERN hcerr_t hc_nvr_free(hc_nvr_t* nvr);

/* Fields keep the order in which they were added, and adding one again replaces it. A string is
 * accepted for a field of any type. An unknown name or another type gives
 * HCERR_ILLEGAL_VALUE_FOR_METADATA. Lengths and dates are checked by the store. */

/* On success the record takes over the string or bytes, which must come from hc_alloc. The other
 * adders copy. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_value(hc_nvr_t* nvr, const char* name, hc_value_t value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_string(hc_nvr_t* nvr, const char* name, const char* value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_char(hc_nvr_t* nvr, const char* name, const char* value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_long(hc_nvr_t* nvr, const char* name, hc_long_t value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_double(hc_nvr_t* nvr, const char* name, hc_double_t value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_date(hc_nvr_t* nvr, const char* name, const struct tm* value);
/* Stored as the time of day in UTC, and retrieved as seconds since midnight. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_time(hc_nvr_t* nvr, const char* name, time_t value);
/* Stored to the millisecond. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_timestamp(hc_nvr_t* nvr, const char* name,
                                              const struct timespec* value);
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_binary(hc_nvr_t* nvr, const char* name, int size,
                                           const unsigned char* bytes);
/* Reads the text as the field's type: -42, 1.5, 2008-06-10, 17:26:59, 2008-06-10T17:26:59.120Z,
 * or hex digits. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_add_from_string(hc_nvr_t* nvr, const char* name, const char* value);

/* Names, strings and bytes belong to the record. An absent field gives HCERR_NO_SUCH_ATTRIBUTE,
 * and one of another type HCERR_ILLEGAL_VALUE_FOR_METADATA. */

HONEYCOMB_EXTERN hcerr_t hc_nvr_get_count(hc_nvr_t* nvr, hc_long_t* countp);
/* From 0. Past the last field it gives HCERR_NO_MORE_ATTRIBUTES. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_value_at_index(hc_nvr_t* nvr, hc_long_t index, char** namep,
                                                   hc_value_t* valuep);
/* Also reads a char value. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_string(hc_nvr_t* nvr, const char* name, hc_string_t* valuep);
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_long(hc_nvr_t* nvr, const char* name, hc_long_t* valuep);
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_double(hc_nvr_t* nvr, const char* name, hc_double_t* valuep);
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_date(hc_nvr_t* nvr, const char* name, struct tm* valuep);
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_time(hc_nvr_t* nvr, const char* name, time_t* valuep);
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_timestamp(hc_nvr_t* nvr, const char* name,
                                              struct timespec* valuep);
/* Also reads an object id. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_get_binary(hc_nvr_t* nvr, const char* name, int* sizep,
                                           unsigned char** bytesp);

/* If an item fails, `*nvrp` holds those before it, and must be freed. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_create_from_string_arrays(hc_session_t* session, hc_nvr_t** nvrp,
                                                          char** names, char** values,
                                                          hc_long_t nitems);
/* On success this frees the record. Free each string and both arrays with hc_free. */
HONEYCOMB_EXTERN hcerr_t hc_nvr_convert_to_string_arrays(hc_nvr_t* nvr, char*** namesp,
                                                         char*** valuesp, int* nitemsp);

/* Objects. Readers and writers run on the calling thread. */

/* Reads the data to its end, then stores it and checks the cell's size and digest. `nvr` may be
 * null. `record` is written only on success. */
HONEYCOMB_EXTERN hcerr_t hc_store_both_ez(hc_session_t* session, read_from_data_source reader,
                                          void* cookie, hc_nvr_t* nvr, hc_system_record_t* record);
/* The same, in a chosen cell of the hive. */
HONEYCOMB_EXTERN hcerr_t hc_store_both_cell_ez(hc_session_t* session, int cellid,
                                               read_from_data_source reader, void* cookie,
                                               hc_nvr_t* nvr, hc_system_record_t* record);
/* Makes a new object with the data of `oid` and only these fields. */
HONEYCOMB_EXTERN hcerr_t hc_store_metadata_ez(hc_session_t* session, hc_oid* oid, hc_nvr_t* nvr,
                                              hc_system_record_t* record);
/* `*resultp` is -1 for already indexed, 1 for indexed now, and 0 for still not indexed. */
HONEYCOMB_EXTERN hcerr_t hc_check_indexed_ez(hc_session_t* session, hc_oid* oid, int* resultp);
HONEYCOMB_EXTERN hcerr_t hc_delete_ez(hc_session_t* session, hc_oid* oid);

/* The digest is checked after the last byte, so discard what the writer got if the call fails. */
HONEYCOMB_EXTERN hcerr_t hc_retrieve_ez(hc_session_t* session, write_to_data_destination writer,
                                        void* cookie, hc_oid* oid);
/* Both ends are included, and a `lastbyte` of -1 is the object's end. */
HONEYCOMB_EXTERN hcerr_t hc_range_retrieve_ez(hc_session_t* session,
                                              write_to_data_destination writer, void* cookie,
                                              hc_oid* oid, hc_long_t firstbyte, hc_long_t lastbyte);
/* The object's fields, then five system.object_* fields. */
HONEYCOMB_EXTERN hcerr_t hc_retrieve_metadata_ez(hc_session_t* session, hc_oid* oid,
                                                 hc_nvr_t** nvrp);

/* Queries. `results_per_fetch` is a page size, not a limit. The first page is fetched at once. */

/* Null `selects` asks for OIDs only. Objects that lack a selected field are left out. */
HONEYCOMB_EXTERN hcerr_t hc_query_ez(hc_session_t* session, const char* query,
                                     hc_string_t selects[], int n_selects, int results_per_fetch,
                                     hc_query_result_set_t** rsetp);
/* Sends a command such as "queryHold TAG" to the system cache, for OIDs only. */
HONEYCOMB_EXTERN hcerr_t hc_query_holds_ez(hc_session_t* session, const char* query,
                                           int results_per_fetch, hc_query_result_set_t** rsetp);
/* Gives a row, or sets `*finishedp` to 1, as it does with any error. `nvrp` may be null. It gets
 * the selected fields and system.object_id, or null if there were no selects. */
HONEYCOMB_EXTERN hcerr_t hc_qrs_next_ez(hc_query_result_set_t* rset, hc_oid* oid, hc_nvr_t** nvrp,
                                        int* finishedp);
/* 0 once a page has failed, or has come from an index that is being rebuilt. */
HONEYCOMB_EXTERN hcerr_t hc_qrs_is_query_complete(hc_query_result_set_t* rset, int* completep);
/* No object stored before this time, in milliseconds, is missing. 0 if it is not complete. */
HONEYCOMB_EXTERN hcerr_t hc_qrs_get_query_integrity_time(hc_query_result_set_t* rset,
                                                         hc_long_t* timep);
/* Always frees the result set, and gives again the error that ended it, if any. */
HONEYCOMB_EXTERN hcerr_t hc_qrs_free(hc_query_result_set_t* rset);

/* Statements. Each `?` is bound by its number, from 1. Bindings are copied, and last until they
 * are replaced. A result set does not depend on its statement. */

HONEYCOMB_EXTERN hcerr_t hc_pstmt_create(hc_session_t* session, const char* query,
                                         hc_pstmt_t** pstmtp);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_free(hc_pstmt_t* pstmt);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_string(hc_pstmt_t* pstmt, int which, const char* value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_char(hc_pstmt_t* pstmt, int which, const char* value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_double(hc_pstmt_t* pstmt, int which, double value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_long(hc_pstmt_t* pstmt, int which, hc_long_t value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_date(hc_pstmt_t* pstmt, int which, const struct tm* value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_time(hc_pstmt_t* pstmt, int which, time_t value);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_timestamp(hc_pstmt_t* pstmt, int which,
                                                const struct timespec* value);
/* Also binds the 30 bytes of an object id. */
HONEYCOMB_EXTERN hcerr_t hc_pstmt_set_binary(hc_pstmt_t* pstmt, int which,
                                             const unsigned char* bytes, int size);
HONEYCOMB_EXTERN hcerr_t hc_pstmt_query_ez(hc_pstmt_t* pstmt, hc_string_t selects[], int n_selects,
                                           int results_per_fetch, hc_query_result_set_t** rsetp);

#ifdef __cplusplus
}
#endif

#endif
