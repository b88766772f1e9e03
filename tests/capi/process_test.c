// Process-wide calls, sessions and schemas.

#include "tests/capi/harness.h"

#include <errno.h>
#include <stdarg.h>

static char logged[8192];

static void keep_log(const char* format, ...) {
  const size_t used = strlen(logged);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(logged + used, sizeof logged - used, format, arguments);
  va_end(arguments);
}

/// What `action` writes to a descriptor.
static const char* output_of(int descriptor, void (*action)(void)) {
  static char text[512];
  FILE* file = tmpfile();
  const int saved = dup(descriptor);
  dup2(fileno(file), descriptor);
  action();
  fflush(stdout);
  dup2(saved, descriptor);
  close(saved);
  rewind(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  return text;
}

TEST(InitAndCleanupAlternateAndSessionsOutliveThem) {
  GIVES(hc_init(NULL, free, realloc), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_cleanup());
  GIVES(hc_cleanup(), HCERR_NOT_INITED);
  const long before = blocks_in_use;
  char* block = hc_realloc(memcpy(hc_alloc(4), "abc", 4), 5000);
  SAME(block, "abc");
  EQUAL(blocks_in_use, before + 1);
  hc_free(block);
  restart(16, 1);
  OK(hc_init(malloc, free, realloc));
  GIVES(hc_init(malloc, free, realloc), HCERR_ALREADY_INITED);
}

TEST(MemoryGoesBackToTheAllocatorThatGaveIt) {
  hc_nvr_t* nvr = new_record();
  OK(hc_nvr_add_string(nvr, "t.s", "counted"));
  const long before = blocks_in_use;
  GIVES(hc_init(malloc, free, realloc), HCERR_ALREADY_INITED);
  OK(hc_nvr_add_string(nvr, "t.c", "from malloc"));
  EQUAL(blocks_in_use, before);
  SAME(consume(nvr), "t.s=counted;t.c=from malloc;");
}

/// Goes on while calls succeed, and frees whatever they made.
static hcerr_t use_everything(hc_oid* oid) {
  hc_session_t* own = NULL;
  hc_nvr_t *made = NULL, *retrieved = NULL, *row = NULL;
  hc_pstmt_t* statement = NULL;
  hc_query_result_set_t* results = NULL;
  char **names = NULL, **values = NULL;
  hc_oid found;
  int finished = 0, count = 0;
  hcerr_t code = hc_session_create_ez("127.0.0.1", port, &own);
  if (!code) code = hc_nvr_create(own, 0, &made);
  if (!code) code = hc_nvr_add_string(made, "t.s", "text");
  if (!code) code = hc_retrieve_metadata_ez(own, oid, &retrieved);
  if (!code) code = hc_pstmt_create(own, "t.s = ?", &statement);
  if (!code) code = hc_pstmt_set_string(statement, 1, "text");
  if (!code) code = hc_pstmt_query_ez(statement, (char*[]){"t.s"}, 1, 10, &results);
  if (!code) code = hc_qrs_next_ez(results, &found, &row, &finished);
  if (!code) code = hc_nvr_convert_to_string_arrays(made, &names, &values, &count);
  if (code) {
    hc_nvr_free(made);
  } else {
    void* blocks[] = {names[0], values[0], names, values};
    for (int i = 0; i < COUNT(blocks); ++i) hc_free(blocks[i]);
  }
  hc_nvr_free(retrieved);
  hc_nvr_free(row);
  hc_session_free(own);
  hc_qrs_free(results);
  hc_pstmt_free(statement);
  return code;
}

TEST(EachAllocationThatFailsIsReportedAndLeaksNothing) {
  hc_nvr_t* nvr = new_record();
  OK(hc_nvr_add_string(nvr, "t.s", "text"));
  hc_system_record_t record = store(1, nvr);
  const long before = blocks_in_use;
  for (long allowed = 0;; ++allowed) {
    allocations_before_failure = allowed;
    const hcerr_t code = use_everything(&record.oid);
    EQUAL(blocks_in_use, before);
    if (allocations_before_failure >= 0) {
      OK(code);
      CHECK(allowed > 20);
      break;
    }
    GIVES(code, HCERR_OOM);
  }
  allocations_before_failure = -1;
}

TEST(CodesAndTypesHaveNames) {
  SAME(hc_decode_hcerr(0), "HCERR_OK");
  SAME(hc_decode_hcerr(14), "HCERR_NO_SUCH_OBJECT");
  SAME(hc_decode_hcerr(46), "HCERR_ILLEGAL_VALUE_FOR_METADATA");
  SAME(hc_decode_hcerr(61), "HCERR_CLIENT_GAVE_UP");
  SAME(hc_decode_hcerr(62), "UNKNOWN ERROR");
  SAME(hc_decode_hcerr(-1), "UNKNOWN ERROR");
  const char* unknown = "<hc_decode_hc_type:UNKNOWN TYPE>";
  const char* names[] = {unknown,  unknown, "string", "long",      "double",   "byte", "char",
                         "binary", "date",  "time",   "timestamp", "objectid", unknown};
  for (int i = 0; i < COUNT(names); ++i) SAME(hc_decode_hc_type(i - 1), names[i]);
}

TEST(ThePlatformNameNeedsRoomForItsTerminator) {
  struct utsname host;
  char expected[512], name[512];
  uname(&host);
  const int length =
      sprintf(expected, "%s Release %s Version %s", host.sysname, host.release, host.version);
  OK(hcoa_get_platform_name(name, length + 1));
  SAME(name, expected);
  GIVES(hcoa_get_platform_name(name, length), HCERR_BUFFER_OVERFLOW);
  GIVES(hcoa_get_platform_name(NULL, 512), HCERR_ILLEGAL_ARGUMENT);
}

static void print_a_line(void) { hc_printf("%d of " LL_FORMAT, 1, 2LL); }

static void set_flags_and_fail(void) {
  hc_set_debug_flags(63);
  hc_set_debug_flags(0);
  hc_system_record_t record = store(100000, NULL);
  cell_inject("lose_reply,operation=retrieve");
  GIVES(hc_retrieve_ez(session, check_pattern, &(Pattern){.fail_at = 1}, &record.oid),
        HCERR_CLIENT_GAVE_UP);
}

TEST(NothingIsPrintedUnlessAsked) {
  SAME(output_of(STDOUT_FILENO, print_a_line), "1 of 2\n");
  SAME(output_of(STDOUT_FILENO, set_flags_and_fail), "");
}

TEST(DebugFlagsChooseWhatIsLogged) {
  hc_query_result_set_t* results = NULL;
  OK(hc_set_global_parameter(HCOPT_DEBUG_FUNCTION, keep_log));
  OK(hc_set_global_parameter(HCOPT_DEBUG_FLAGS, (hc_long_t)0x7fff00000001));
  store(1, NULL);
  SAME(logged, "");
  GIVES(hc_query_ez(session, "\"%s%n\" = 1", NULL, 0, 1, &results), HCERR_BAD_REQUEST);
  CHECK(strstr(logged, "%s%n") != NULL);
  OK(hc_set_global_parameter(HCOPT_DEBUG_FLAGS, 2));
  store(1, NULL);
  CHECK(strstr(logged, "/store-both") != NULL);
  OK(hc_set_debug_flags(0));
  OK(hc_set_debug_function(hc_printf));
  GIVES(hc_set_global_parameter(4, 0L), HCERR_ILLEGAL_ARGUMENT);
}

TEST(TheLowSpeedTimeEndsAStalledCallOfAnOpenSession) {
  hc_system_record_t record = store(1000, NULL);
  reconnect_with("ST5800_RETRY_FOR", "0");
  GIVES(hc_set_global_parameter(HCOPT_LOW_SPEED_TIME, -1L), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_set_global_parameter(HCOPT_LOW_SPEED_TIME, 1L));
  cell_inject("delay,operation=remove,delay=3s");
  GIVES(hc_delete_ez(session, &record.oid), HCERR_IO_ERR);
  OK(hc_set_global_parameter(HCOPT_LOW_SPEED_TIME, 800L));
}

static void connect_with_bad_variables(void) {
  const char* variables[][2] = {{"ST5800_NODES", "0"}, {"ST5800_RETRY_FOR", "30s"}};
  for (int i = 0; i < COUNT(variables); ++i) {
    hc_session_t* own = NULL;
    setenv(variables[i][0], variables[i][1], 1);
    GIVES(hc_session_create_ez("127.0.0.1", port, &own), HCERR_ILLEGAL_ARGUMENT);
    unsetenv(variables[i][0]);
  }
}

TEST(ABadVariableIsNamed) {
  SAME(output_of(STDERR_FILENO, connect_with_bad_variables),
       "libhoneycomb: ST5800_NODES must be a whole number from 1 to 1024, or unset\n"
       "libhoneycomb: ST5800_RETRY_FOR must be a number from 0 to 31536000, or unset\n");
}

TEST(OnlyTheLibrarysOwnVariableNamesAProxy) {
  char proxy[64];
  sprintf(proxy, "http://127.0.0.1:%d", port);
  restart(16, 1);  // So nothing listens there now.
  reconnect_with("http_proxy", proxy);
  hc_session_t* own = NULL;
  setenv("ST5800_PROXY", proxy, 1);
  setenv("ST5800_RETRY_FOR", "0", 1);
  GIVES(hc_session_create_ez("127.0.0.1", port, &own), HCERR_CONNECTION_FAILED);
  unsetenv("ST5800_PROXY");
  unsetenv("ST5800_RETRY_FOR");
}

TEST(ASessionReportsItsHostAndOutlivesARefusal) {
  char* host = NULL;
  int its_port = 0;
  int32_t os_error = -1, curl_code = -1;
  hc_archive_t* archive = NULL;
  OK(hc_session_get_host(session, &host, &its_port));
  SAME(host, "127.0.0.1");
  EQUAL(its_port, port);
  OK(hc_session_get_archive(session, &archive));
  CHECK(archive != NULL);
  STATUS(200, "");

  hc_system_record_t record = store(1, NULL);
  setenv("ST5800_RETRY_FOR", "0.05", 1);
  reconnect_with("ST5800_NODES", "16");
  cell_inject("refuse");
  hc_session_t* own = &own;
  GIVES(hc_session_create_ez("127.0.0.1", port, &own), HCERR_CONNECTION_FAILED);
  CHECK(own == NULL);
  unsetenv("ST5800_RETRY_FOR");
  GIVES(hc_delete_ez(session, &record.oid), HCERR_CONNECTION_FAILED);
  STATUS(0, "unavailable");
  OK(hc_session_get_platform_result(session, &os_error, &curl_code));
  EQUAL(os_error, ECONNREFUSED);
  EQUAL(curl_code, 7);

  cell_clear_faults();
  OK(hc_delete_ez(session, &record.oid));
  STATUS(200, "");
  OK(hc_session_get_platform_result(session, &os_error, &curl_code));
  EQUAL(os_error | curl_code, 0);
}

TEST(NullFreedAndWrongSessionsAreRefused) {
  hc_session_t* freed = NULL;
  GIVES(hc_session_create_ez(NULL, port, &freed), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_session_create_ez("127.0.0.1", port, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_session_create_ez("127.0.0.1", 70000, &freed), HCERR_CONNECTION_FAILED);
  hc_nvr_t* nvr = new_record();
  OK(hc_session_create_ez("127.0.0.1", port, &freed));
  OK(hc_session_free(freed));
  hc_session_t* handles[] = {NULL, freed, nvr};
  for (int i = 0; i < COUNT(handles); ++i) {
    hc_session_t* bad = handles[i];
    const hcerr_t code = bad == NULL ? HCERR_NULL_SESSION : HCERR_INVALID_SESSION;
    hc_system_record_t record = {0};
    void* out = NULL;
    char* text = NULL;
    int number = 0;
    GIVES(hc_session_free(bad), code);
    GIVES(hc_session_get_schema(bad, &out), code);
    GIVES(hc_session_get_status(bad, &number, &text), code);
    GIVES(hc_session_get_host(bad, &text, &number), code);
    GIVES(hc_session_get_archive(bad, &out), code);
    GIVES(hc_session_get_platform_result(bad, &number, &number), code);
    GIVES(hc_nvr_create(bad, 0, &out), code);
    GIVES(hc_nvr_create_from_string_arrays(bad, &out, NULL, NULL, 0), code);
    GIVES(hc_store_both_ez(bad, read_pattern, NULL, NULL, &record), code);
    GIVES(hc_store_both_cell_ez(bad, 0, read_pattern, NULL, NULL, &record), code);
    GIVES(hc_store_metadata_ez(bad, &record.oid, NULL, &record), code);
    GIVES(hc_check_indexed_ez(bad, &record.oid, &number), code);
    GIVES(hc_delete_ez(bad, &record.oid), code);
    GIVES(hc_retrieve_ez(bad, check_pattern, NULL, &record.oid), code);
    GIVES(hc_range_retrieve_ez(bad, check_pattern, NULL, &record.oid, 0, 1), code);
    GIVES(hc_retrieve_metadata_ez(bad, &record.oid, &out), code);
    GIVES(hc_query_ez(bad, "t.k = 1", NULL, 0, 1, &out), code);
    GIVES(hc_query_holds_ez(bad, "queryHold a", 1, &out), code);
    GIVES(hc_pstmt_create(bad, "t.k = 1", &out), code);
  }
  GIVES(hc_session_get_status(session, NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_nvr_free(nvr));
}

TEST(TheSchemaListsEachFieldWithItsTypeAndLength) {
  hc_schema_t* schema = NULL;
  hc_long_t count = 0;
  hc_type_t type = HC_BOGUS_TYPE, listed = HC_BOGUS_TYPE;
  char* name = NULL;
  int length = 0, types_seen = 0;
  OK(hc_session_get_schema(session, &schema));
  OK(hc_schema_get_count(schema, &count));
  for (hc_long_t i = 0; i < count; ++i) {
    OK(hc_schema_get_type_at_index(schema, i, &name, &listed));
    OK(hc_schema_get_type(schema, name, &type));
    EQUAL(type, listed);
    types_seen |= 1 << type;
  }
  EQUAL(types_seen, 0x7fe & ~(1 << HC_BYTE_TYPE));
  OK(hc_schema_get_type(schema, "system.object_id", &type));
  EQUAL(type, HC_OBJECTID_TYPE);
  OK(hc_schema_get_length(schema, "t.s", &length));
  EQUAL(length, 64);
  OK(hc_schema_get_length(schema, "t.l", &length));
  EQUAL(length, -1);

  GIVES(hc_schema_get_type(schema, "T.S", &type), HCERR_ILLEGAL_VALUE_FOR_METADATA);
  GIVES(hc_schema_get_length(schema, "t.none", &length), HCERR_ILLEGAL_VALUE_FOR_METADATA);
  GIVES(hc_schema_get_type_at_index(schema, count, &name, &type), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_schema_get_type_at_index(schema, -1, &name, &type), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_schema_get_count(NULL, &count), HCERR_INVALID_SCHEMA);
  GIVES(hc_schema_get_count(session, &count), HCERR_INVALID_SCHEMA);
}

TEST(AFieldNewerThanTheSessionIsRead) {
  cell_extend_schema(
      "<metadataConfig><schema><field name='late' type='char' "
      "length='8'/></schema></metadataConfig>");
  hc_session_t* newer = NULL;
  hc_nvr_t* nvr = NULL;
  OK(hc_session_create_ez("127.0.0.1", port, &newer));
  OK(hc_nvr_create(newer, 1, &nvr));
  OK(hc_session_free(newer));
  OK(hc_nvr_add_char(nvr, "late", "comer"));
  hc_system_record_t record = store(1, nvr);
  SAME(fields_of(&record.oid), "late=comer;");
}
