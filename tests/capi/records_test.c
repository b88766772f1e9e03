#include "tests/capi/harness.h"

static const unsigned char bytes[] = {0, 255, 16};

static hc_nvr_t* record_of_each_type(void) {
  hc_nvr_t* nvr = new_record();
  OK(hc_nvr_add_string(nvr, "t.s", "名前 <&>"));
  OK(hc_nvr_add_char(nvr, "t.c", "café"));
  OK(hc_nvr_add_long(nvr, "t.l", INT64_MIN));
  OK(hc_nvr_add_double(nvr, "t.d", -0.1));
  OK(hc_nvr_add_date(nvr, "t.dt", &(struct tm){.tm_year = 12, .tm_mon = 3, .tm_mday = 10}));
  OK(hc_nvr_add_time(nvr, "t.tm", 62819));
  OK(hc_nvr_add_timestamp(nvr, "t.ts", &(struct timespec){-86401, 120000000}));
  OK(hc_nvr_add_binary(nvr, "t.b", sizeof bytes, bytes));
  return nvr;
}

static void check_each_type(hc_nvr_t* nvr) {
  char* text = NULL;
  hc_long_t number = 0;
  double real = 0;
  struct tm date;
  time_t time = 0;
  struct timespec instant;
  unsigned char* data = NULL;
  int size = 0;
  OK(hc_nvr_get_string(nvr, "t.s", &text));
  SAME(text, "名前 <&>");
  OK(hc_nvr_get_string(nvr, "t.c", &text));
  SAME(text, "café");
  OK(hc_nvr_get_long(nvr, "t.l", &number));
  EQUAL(number, INT64_MIN);
  OK(hc_nvr_get_double(nvr, "t.d", &real));
  CHECK(real == -0.1);
  OK(hc_nvr_get_date(nvr, "t.dt", &date));
  CHECK(date.tm_year == 12 && date.tm_mon == 3 && date.tm_mday == 10);
  OK(hc_nvr_get_time(nvr, "t.tm", &time));
  EQUAL(time, 62819);
  OK(hc_nvr_get_timestamp(nvr, "t.ts", &instant));
  CHECK(instant.tv_sec == -86401 && instant.tv_nsec == 120000000);
  OK(hc_nvr_get_binary(nvr, "t.b", &size, &data));
  CHECK(size == sizeof bytes && memcmp(data, bytes, sizeof bytes) == 0);
}

TEST(EachTypeComesBackFromTheRecordTheCellAndAQuery) {
  hc_nvr_t* nvr = record_of_each_type();
  check_each_type(nvr);
  hc_system_record_t record = store(1, nvr);
  OK(hc_retrieve_metadata_ez(session, &record.oid, &nvr));
  check_each_type(nvr);
  OK(hc_nvr_free(nvr));

  char* selects[] = {"t.s", "t.c", "t.l", "t.d", "t.dt", "t.tm", "t.ts", "t.b"};
  hc_query_result_set_t* results = NULL;
  int finished = 1;
  OK(hc_query_ez(session, "t.l < 0", selects, COUNT(selects), 10, &results));
  OK(hc_qrs_next_ez(results, &record.oid, &nvr, &finished));
  OK(hc_qrs_free(results));
  check_each_type(nvr);
  char* name = NULL;
  hc_value_t value = HC_EMPTY_VALUE_INIT;
  OK(hc_nvr_get_value_at_index(nvr, 1, &name, &value));
  EQUAL(value.hcv_type, HC_CHAR_TYPE);
  OK(hc_nvr_get_value_at_index(nvr, COUNT(selects), &name, &value));
  CHECK(value.hcv_type == HC_OBJECTID_TYPE && value.hcv.hcv_bytearray.len == 30);
  OK(hc_nvr_free(nvr));
}

TEST(FieldsKeepTheirOrderAndAreReplacedInPlace) {
  hc_nvr_t* nvr = record_of_each_type();
  OK(hc_nvr_add_string(nvr, "t.c", "thé"));
  hc_long_t count = 0;
  char* name = NULL;
  hc_value_t value = HC_EMPTY_VALUE_INIT;
  OK(hc_nvr_get_count(nvr, &count));
  EQUAL(count, 8);
  OK(hc_nvr_get_value_at_index(nvr, 2, &name, &value));
  SAME(name, "t.l");
  CHECK(value.hcv_type == HC_LONG_TYPE && value.hcv.hcv_long == INT64_MIN);
  GIVES(hc_nvr_get_value_at_index(nvr, count, &name, &value), HCERR_NO_MORE_ATTRIBUTES);
  GIVES(hc_nvr_get_value_at_index(nvr, -1, &name, &value), HCERR_ILLEGAL_ARGUMENT);
  SAME(consume(nvr),
       "t.s=名前 <&>;t.c=thé;t.l=-9223372036854775808;t.d=-0.10000000000000001;t.dt=1912-04-10;"
       "t.tm=17:26:59;t.ts=1969-12-30T23:59:59.120Z;t.b=00ff10;");
}

TEST(AddValueAdoptsItsMemoryOnlyOnSuccess) {
  hc_nvr_t* nvr = new_record();
  hc_value_t value = {HC_STRING_TYPE, {.hcv_string = memcpy(hc_alloc(4), "own", 4)}};
  GIVES(hc_nvr_add_value(nvr, "t.none", value), HCERR_ILLEGAL_VALUE_FOR_METADATA);
  allocations_before_failure = 0;
  GIVES(hc_nvr_add_value(nvr, "t.s", value), HCERR_OOM);
  OK(hc_nvr_add_value(nvr, "t.s", value));
  OK(hc_nvr_add_value(nvr, "t.s", value));
  char* held = NULL;
  OK(hc_nvr_get_string(nvr, "t.s", &held));
  CHECK(held == value.hcv.hcv_string);
  OK(hc_nvr_add_string(nvr, "t.s", held));

  value = (hc_value_t){HC_BINARY_TYPE, {.hcv_bytearray = {3, memcpy(hc_alloc(3), bytes, 3)}}};
  OK(hc_nvr_add_value(nvr, "t.b", value));
  OK(hc_nvr_add_value(nvr, "t.l", (hc_value_t){HC_LONG_TYPE, {7}}));
  GIVES(hc_nvr_add_value(nvr, "t.l", (hc_value_t){HC_BYTE_TYPE, {7}}),
        HCERR_ILLEGAL_VALUE_FOR_METADATA);
  GIVES(hc_nvr_add_value(nvr, "t.l", (hc_value_t){99, {7}}), HCERR_ILLEGAL_VALUE_FOR_METADATA);
  GIVES(hc_nvr_add_value(nvr, "t.s", (hc_value_t){HC_STRING_TYPE, {0}}), HCERR_ILLEGAL_ARGUMENT);
  SAME(consume(nvr), "t.s=own;t.b=00ff10;t.l=7;");
}

TEST(AddersAndGettersRefuseWrongNamesTypesAndPointers) {
  hc_nvr_t* nvr = NULL;
  GIVES(hc_nvr_create(session, -1, &nvr), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_create(session, 1, NULL), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_nvr_create(session, INT64_MAX, &nvr));
  OK(hc_nvr_add_from_string(nvr, "t.oid", "02"));
  const struct {
    hc_nvr_t* nvr;
    const char* name;
    hcerr_t add, get;
  } cases[] = {
      {nvr, "t.none", HCERR_ILLEGAL_VALUE_FOR_METADATA, HCERR_NO_SUCH_ATTRIBUTE},
      {nvr, "t.oid", HCERR_ILLEGAL_VALUE_FOR_METADATA, HCERR_ILLEGAL_VALUE_FOR_METADATA},
      {nvr, NULL, HCERR_ILLEGAL_ARGUMENT, HCERR_ILLEGAL_ARGUMENT},
      {NULL, "t.s", HCERR_INVALID_NVR, HCERR_INVALID_NVR},
      {session, "t.s", HCERR_INVALID_NVR, HCERR_INVALID_NVR},
  };
  hc_value_t out = HC_EMPTY_VALUE_INIT;
  for (int i = 0; i < COUNT(cases); ++i) {
    hc_nvr_t* record = cases[i].nvr;
    const char* name = cases[i].name;
    GIVES(hc_nvr_add_char(record, name, "a"), cases[i].add);
    GIVES(hc_nvr_add_long(record, name, 1), cases[i].add);
    GIVES(hc_nvr_add_double(record, name, 1), cases[i].add);
    GIVES(hc_nvr_add_date(record, name, &(struct tm){0}), cases[i].add);
    GIVES(hc_nvr_add_time(record, name, 1), cases[i].add);
    GIVES(hc_nvr_add_timestamp(record, name, &(struct timespec){0}), cases[i].add);
    GIVES(hc_nvr_get_string(record, name, &out.hcv.hcv_string), cases[i].get);
    GIVES(hc_nvr_get_long(record, name, &out.hcv.hcv_long), cases[i].get);
    GIVES(hc_nvr_get_double(record, name, &out.hcv.hcv_double), cases[i].get);
    GIVES(hc_nvr_get_date(record, name, &out.hcv.hcv_tm), cases[i].get);
    GIVES(hc_nvr_get_time(record, name, &out.hcv.hcv_timespec.tv_sec), cases[i].get);
    GIVES(hc_nvr_get_timestamp(record, name, &out.hcv.hcv_timespec), cases[i].get);
  }
  hc_bytearray_t array;
  OK(hc_nvr_get_binary(nvr, "t.oid", &array.len, &array.bytes));
  GIVES(hc_nvr_get_binary(nvr, "t.b", &array.len, &array.bytes), HCERR_NO_SUCH_ATTRIBUTE);
  GIVES(hc_nvr_get_binary(nvr, "t.oid", NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_add_binary(nvr, "t.s", 1, bytes), HCERR_ILLEGAL_VALUE_FOR_METADATA);
  GIVES(hc_nvr_add_binary(nvr, "t.b", 0, bytes), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_add_string(nvr, "t.s", NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_add_date(nvr, "t.dt", NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_add_timestamp(nvr, "t.ts", NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_add_from_string(nvr, "t.l", NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_convert_to_string_arrays(nvr, NULL, NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_nvr_get_count(NULL, &out.hcv.hcv_long), HCERR_INVALID_NVR);
  GIVES(hc_nvr_free(NULL), HCERR_INVALID_NVR);
  SAME(consume(nvr), "t.oid=02;");
}

TEST(TextIsReadAsItsFieldsTypeAndSurvivesTheCell) {
  const char* cases[][3] = {
      {"t.s", "", "t.s=;"},
      {"t.s", " a=b ", "t.s= a=b ;"},
      {"t.l", "-42", "t.l=-42;"},
      {"t.l", "", "t.l=0;"},
      {"t.d", " 0x1p-2", "t.d=0.25;"},
      {"t.d", "1e100", "t.d=1E+100;"},
      {"t.dt", "2008-6-1 and so on", "t.dt=2008-06-01;"},
      {"t.tm", "7:5:3pm", "t.tm=07:05:03;"},
      {"t.ts", "2008-6-10T7:26:59.5", "t.ts=2008-06-10T07:26:59.500Z;"},
      {"t.ts", "1912-04-10T12:00:00.005Z", "t.ts=1912-04-10T12:00:00.005Z;"},
      {"t.ts", "2200-01-01T00:00:00.123999Z", "t.ts=2200-01-01T00:00:00.123Z;"},
      {"t.b", "ABc", "t.b=abc0;"},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    hc_nvr_t* nvr = new_record();
    OK(hc_nvr_add_from_string(nvr, cases[i][0], cases[i][1]));
    hc_system_record_t record = store(0, nvr);
    SAME(fields_of(&record.oid), cases[i][2]);
  }
}

TEST(BadTextIsRefusedAndLeavesThePartialRecord) {
  char* cases[][2] = {
      {"t.l", "1.5"},
      {"t.l", "9223372036854775808"},
      {"t.d", "1,5"},
      {"t.d", "1e999"},
      {"t.dt", "2008/06/10"},
      {"t.tm", "17:26"},
      {"t.tm", "25:00:00"},
      {"t.tm", "17:26:59 -0800"},
      {"t.ts", "2008-06-10T17:26:59"},
      {"t.ts", "2008-02-31T17:26:59.0"},
      {"t.ts", "2008-06-10T17:26:59.000+02:00"},
      {"t.b", "0x10"},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    const int hex = strcmp(cases[i][0], "t.b") == 0;
    hc_nvr_t* nvr = NULL;
    GIVES(hc_nvr_create_from_string_arrays(session, &nvr, (char*[]){"t.k", cases[i][0]},
                                           (char*[]){"1", cases[i][1]}, 2),
          hex ? HCERR_XML_PARSE_ERROR : HCERR_ILLEGAL_ARGUMENT);
    GIVES(hc_nvr_add_from_string(nvr, cases[i][0], cases[i][1]),
          hex ? HCERR_XML_PARSE_ERROR : HCERR_XML_MALFORMED_XML);
    SAME(consume(nvr), "t.k=1;");
  }
  hc_nvr_t* empty = NULL;
  OK(hc_nvr_create_from_string_arrays(session, &empty, NULL, NULL, 0));
  SAME(consume(empty), "");
}

TEST(TheStoreConvertsStringsAndReducesTimes) {
  hc_system_record_t first = store(0, NULL);
  hc_nvr_t* nvr = new_record();
  OK(hc_nvr_add_string(nvr, "t.l", "42"));
  OK(hc_nvr_add_time(nvr, "t.tm", 1213118819));
  OK(hc_nvr_add_timestamp(nvr, "t.ts", &(struct timespec){1213118819, 123999999}));
  OK(hc_nvr_add_long(nvr, "ro.n", 5));
  OK(hc_nvr_add_from_string(nvr, "t.oid", first.oid));
  hc_system_record_t record = store(0, nvr);
  char expected[256];
  sprintf(expected, "ro.n=5;t.l=42;t.oid=%s;t.tm=17:26:59;t.ts=2008-06-10T17:26:59.123Z;",
          first.oid);
  SAME(fields_of(&record.oid), expected);
}

static void check_refused(hc_nvr_t* nvr, const char* words) {
  hc_system_record_t record;
  GIVES(hc_store_both_ez(session, read_pattern, &(Pattern){0}, nvr, &record), HCERR_BAD_REQUEST);
  STATUS(400, words);
  OK(hc_nvr_free(nvr));
  EQUAL(cell_counts().records, 0);
}

TEST(TheStoreRefusesWhatTheCellWouldRefuseOrChange) {
  const char* cases[][3] = {
      {"plain", "123456789012345678901234567890123", "plain has 33 characters"},
      {"t.c", "caf\xe9", "t.c is not UTF-8"},
      {"t.dt", "2008-13-01", "2008-13-01"},
      {"t.dt", "2008-257-01", "2008-257-01"},
      {"t.dt", "2008-02-31", "2008-02-31"},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    hc_nvr_t* nvr = new_record();
    OK(hc_nvr_add_from_string(nvr, cases[i][0], cases[i][1]));
    check_refused(nvr, cases[i][2]);
  }
  const struct timespec instants[] = {{INT64_MAX, 0}, {0, 1000000000}, {0, -1}};
  for (int i = 0; i < COUNT(instants); ++i) {
    hc_nvr_t* nvr = new_record();
    OK(hc_nvr_add_timestamp(nvr, "t.ts", &instants[i]));
    check_refused(nvr, "t.ts cannot have");
  }
}
