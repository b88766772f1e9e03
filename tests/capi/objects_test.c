#include "tests/capi/harness.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/resource.h>

static void check_range(hc_oid* oid, long first, long last, long end) {
  Pattern got = {.at = first};
  OK(hc_range_retrieve_ez(session, check_pattern, &got, oid, first, last));
  EQUAL(got.at, end);
  EQUAL(got.wrong_bytes, 0);
}

TEST(AStoreFillsTheSystemRecord) {
  const hc_long_t before = time(NULL) * 1000;
  hc_system_record_t record;
  memset(&record, 'x', sizeof record);
  OK(hc_store_both_ez(session, read_pattern, &(Pattern){0}, NULL, &record));
  EQUAL(strspn(record.oid, "0123456789abcdef"), 60);
  EQUAL(record.oid[60], 0);
  SAME(record.digest_algo, "sha1");
  SAME(record.data_digest, "da39a3ee5e6b4b0d3255bfef95601890afd80709");
  CHECK(record.size == 0 && record.creation_time >= before && record.is_indexed == 1);
  CHECK(record.deleted_time == 0 && record.shredMode == 0);
  OK(hc_retrieve_ez(session, throwing_callback, NULL, &record.oid));

  GIVES(hc_store_both_ez(session, read_pattern, &(Pattern){0}, NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_store_both_ez(session, NULL, NULL, NULL, &record), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_store_both_ez(session, read_pattern, NULL, session, &record), HCERR_INVALID_NVR);
  GIVES(hc_store_metadata_ez(session, &record.oid, NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  EQUAL(cell_counts().records, 1);
}

TEST(AWriterGetsEachByteOnceInSmallPiecesThroughACut) {
  hc_system_record_t record = store(1000000, NULL);
  EQUAL(record.size, 1000000);
  const int cut = cell_inject("cut_reply,operation=retrieve,offset=300000");
  Pattern got = {0};
  OK(hc_retrieve_ez(session, check_pattern, &got, &record.oid));
  CHECK(got.at == 1000000 && got.wrong_bytes == 0 && got.largest_piece <= 16384);
  EQUAL(cell_fired(cut), 1);
}

TEST(RangesIncludeBothEndsAndMayBeOpen) {
  hc_system_record_t record = store(1000, NULL);
  check_range(&record.oid, 0, 0, 1);
  check_range(&record.oid, 10, 19, 20);
  check_range(&record.oid, 990, RANGE_RETRIEVE_UNKNOWN_SIZE, 1000);
  check_range(&record.oid, 990, INT64_MAX, 1000);
  check_range(&record.oid, 2000, 3000, 2000);
  const long bad[][2] = {{-1, 5}, {5, 4}, {0, -2}};
  for (int i = 0; i < COUNT(bad); ++i) {
    GIVES(hc_range_retrieve_ez(session, check_pattern, NULL, &record.oid, bad[i][0], bad[i][1]),
          HCERR_ILLEGAL_ARGUMENT);
  }
  GIVES(hc_retrieve_ez(session, NULL, NULL, &record.oid), HCERR_ILLEGAL_ARGUMENT);
}

static long overstate(void* cookie, char* buffer, long capacity) {
  return read_pattern(cookie, buffer, capacity) + capacity;
}

TEST(CallbacksCanEndACallAndACancelledStoreLeavesNothing) {
  hc_system_record_t record;
  Pattern data = {.end = 100000, .fail_at = 50000};
  GIVES(hc_store_both_ez(session, read_pattern, &data, NULL, &record), HCERR_ABORTED_BY_CALLBACK);
  GIVES(hc_store_both_ez(session, overstate, &(Pattern){.end = 1}, NULL, &record),
        HCERR_ABORTED_BY_CALLBACK);
  GIVES(hc_store_both_ez(session, throwing_callback, NULL, NULL, &record),
        HCERR_PLATFORM_GENERAL_ERROR);
  EQUAL(cell_counts().records, 0);

  record = store(100000, NULL);
  GIVES(hc_retrieve_ez(session, check_pattern, &(Pattern){.fail_at = 1}, &record.oid),
        HCERR_CLIENT_GAVE_UP);
  GIVES(hc_retrieve_ez(session, throwing_callback, NULL, &record.oid),
        HCERR_PLATFORM_GENERAL_ERROR);
  STATUS(0, "thrown by the program");
  check_range(&record.oid, 0, -1, 100000);
}

TEST(AStoreEndsAsOneWholeObjectWhateverHappensOnTheWay) {
  const char* faults[] = {"flip_upload,offset=5", "close_upload,offset=70000",
                          "lose_reply,operation=store"};
  for (int i = 0; i < COUNT(faults); ++i) {
    const int fault = cell_inject(faults[i]);
    hc_system_record_t record = store(200000, NULL);
    EQUAL(cell_fired(fault), 1);
    EQUAL(cell_counts().records, i + 1);
    check_range(&record.oid, 0, -1, 200000);
  }
}

TEST(DamagedDataIsAnError) {
  hc_system_record_t record = store(1000, NULL);
  cell_inject("flip_upload,offset=5,count=2");
  GIVES(hc_store_both_ez(session, read_pattern, &(Pattern){.end = 9}, NULL, &record), HCERR_IO_ERR);
  EQUAL(cell_counts().records, 1);
  cell_corrupt(record.oid);
  GIVES(hc_retrieve_ez(session, check_pattern, &(Pattern){0}, &record.oid), HCERR_IO_ERR);
  STATUS(0, "SHA-1");
}

TEST(AFailureThatLastsGetsSunsCode) {
  const struct {
    const char* fault;
    hcerr_t code;
    int http;
    const char* words;
  } cases[] = {
      {"error,operation=retrieve,status=400,message=no way", HCERR_BAD_REQUEST, 400, "no way"},
      {"error,operation=retrieve,status=404,message=gone", HCERR_NO_SUCH_OBJECT, 404, "gone"},
      {"error,operation=retrieve,status=500,message=oops", HCERR_INTERNAL_SERVER_ERROR, 500,
       "oops"},
      {"error,operation=retrieve,status=410,message=rot", HCERR_IO_ERR, 410, "rot"},
      {"error,operation=retrieve,status=502,message=far", HCERR_INTERNAL_SERVER_ERROR, 502, "far"},
      {"not_ready,operation=retrieve", HCERR_CONNECTION_FAILED, 404, "unavailable"},
      {"short_reply,operation=retrieve,offset=10", HCERR_PARTIAL_FILE, 0, "10 of 1000"},
      {"lose_reply,operation=retrieve", HCERR_CLIENT_GAVE_UP, 0, "no reply"},
      {"cut_reply,operation=retrieve,offset=10", HCERR_IO_ERR, 200, "unavailable"},
  };
  hc_system_record_t record = store(1000, NULL);
  reconnect_with("ST5800_RETRY_FOR", "0");
  for (int i = 0; i < COUNT(cases); ++i) {
    cell_inject(cases[i].fault);
    GIVES(hc_retrieve_ez(session, check_pattern, &(Pattern){0}, &record.oid), cases[i].code);
    STATUS(cases[i].http, cases[i].words);
    cell_clear_faults();
  }
  cell_inject("short_reply,operation=store,offset=100");
  GIVES(hc_store_both_ez(session, read_pattern, &(Pattern){0}, NULL, &record),
        HCERR_FAILED_TO_GET_SYSTEM_RECORD);
}

TEST(LargeDataWaitsInTheChosenDirectory) {
  char directory[] = "/tmp/capi-spool-XXXXXX";
  CHECK(mkdtemp(directory) != NULL);
  reconnect_with("ST5800_SPOOL_DIR", directory);
  hc_system_record_t record = store(2 << 20, NULL);
  EQUAL(rmdir(directory), 0);
  GIVES(hc_store_both_ez(session, read_pattern, &(Pattern){.end = 2 << 20}, NULL, &record),
        HCERR_FAILED_TO_WRITE_TO_FILE);
  STATUS(0, directory);
}

TEST(MetadataEndsWithTheSystemFieldsAndCanBeStoredAgain) {
  hc_nvr_t* nvr = new_record();
  OK(hc_nvr_add_long(nvr, "t.k", 1));
  hc_system_record_t record = store(10, nvr);
  hc_system_record_t original = record;
  OK(hc_retrieve_metadata_ez(session, &record.oid, &nvr));
  OK(hc_nvr_add_string(nvr, "t.s", "more"));
  OK(hc_store_metadata_ez(session, &record.oid, nvr, &record));
  CHECK(strcmp(record.oid, original.oid) != 0);

  hc_long_t layout = -1, created = 0;
  OK(hc_nvr_get_long(nvr, "system.object_layoutMapId", &layout));
  OK(hc_nvr_get_long(nvr, "system.object_ctime", &created));
  CHECK(llabs(created - original.creation_time) < 60000);
  char expected[512];
  sprintf(expected,
          "t.k=1;system.object_layoutMapId=%" PRId64 ";system.object_ctime=%" PRId64
          ";system.object_size=10;system.object_hash=%s;system.object_hash_alg=sha1;t.s=more;",
          layout, created, original.data_digest);
  SAME(consume(nvr), expected);
  SAME(fields_of(&record.oid), "t.k=1;t.s=more;");
  SAME(fields_of(&original.oid), "t.k=1;");
  OK(hc_store_metadata_ez(session, &record.oid, NULL, &record));
  SAME(fields_of(&record.oid), "");
  check_range(&record.oid, 0, -1, 10);
}

TEST(CheckIndexedTellsTheThreeStates) {
  cell_inject("skip_index,count=always");
  hc_system_record_t record = store(1, NULL);
  EQUAL(record.is_indexed, 0);
  for (int i = 0; i < 3; ++i) {
    int state = 9;
    OK(hc_check_indexed_ez(session, &record.oid, &state));
    EQUAL(state, ((int[]){0, 1, -1})[i]);
    cell_clear_faults();
  }
  GIVES(hc_check_indexed_ez(session, &record.oid, NULL), HCERR_ILLEGAL_ARGUMENT);
}

static void check_each_call_on(hc_oid* oid, hcerr_t code) {
  hc_system_record_t record;
  hc_nvr_t* nvr = &record;
  int state = 0;
  GIVES(hc_retrieve_ez(session, throwing_callback, NULL, oid), code);
  GIVES(hc_range_retrieve_ez(session, throwing_callback, NULL, oid, 0, 1), code);
  GIVES(hc_retrieve_metadata_ez(session, oid, &nvr), code);
  CHECK(nvr == NULL);
  GIVES(hc_store_metadata_ez(session, oid, NULL, &record), code);
  GIVES(hc_check_indexed_ez(session, oid, &state),
        code == HCERR_NO_SUCH_OBJECT ? HCERR_BAD_REQUEST : code);
  GIVES(hc_delete_ez(session, oid), code);
}

TEST(DeletedForeignAndMalformedOidsEachHaveTheirCode) {
  hc_system_record_t record = store(1, NULL);
  for (char* digit = record.oid; *digit != '\0'; ++digit) *digit = (char)toupper(*digit);
  record.oid[60] = '\n';
  OK(hc_delete_ez(session, &record.oid));
  check_each_call_on(&record.oid, HCERR_NO_SUCH_OBJECT);
  STATUS(404, "no such object");
  record.oid[5] = '9';
  check_each_call_on(&record.oid, HCERR_PLATFORM_GENERAL_ERROR);

  const long requests = cell_counts().requests;
  record.oid[59] = 'g';
  check_each_call_on(&record.oid, HCERR_INVALID_OID);
  check_each_call_on(&(hc_oid){"0200"}, HCERR_INVALID_OID);
  check_each_call_on(NULL, HCERR_INVALID_OID);
  EQUAL(cell_counts().requests, requests);
}

TEST(AStoreCanChooseItsCell) {
  restart(4, 2);
  const struct {
    int cell;
    hcerr_t code;
  } cases[] = {{1, HCERR_OK},
               {2, HCERR_OK},
               {3, HCERR_BAD_REQUEST},
               {-1, HCERR_ILLEGAL_ARGUMENT},
               {128, HCERR_ILLEGAL_ARGUMENT}};
  for (int i = 0; i < COUNT(cases); ++i) {
    hc_system_record_t record;
    GIVES(hc_store_both_cell_ez(session, cases[i].cell, read_pattern, &(Pattern){.end = 5}, NULL,
                                &record),
          cases[i].code);
    if (cases[i].code != HCERR_OK) continue;
    EQUAL(record.oid[5] - '0', cases[i].cell);
    check_range(&record.oid, 0, -1, 5);
  }
}

TEST(CallsWorkWithDescriptorsPastWhatSelectCanWatch) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  int descriptors[1100];
  for (int i = 0; i < COUNT(descriptors); ++i) descriptors[i] = open("/dev/null", O_RDONLY);
  CHECK(descriptors[COUNT(descriptors) - 1] > 1024);
  restart(16, 1);
  hc_system_record_t record = store(100000, NULL);
  check_range(&record.oid, 0, -1, 100000);
  for (int i = 0; i < COUNT(descriptors); ++i) close(descriptors[i]);
}
