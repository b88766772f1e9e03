#include "tests/capi/harness.h"

enum { objects = 12 };
static hc_system_record_t stored[objects];

/// Object k has t.k = k, and the even ones have t.s too.
static void fill(void) {
  for (int k = 0; k < objects; ++k) {
    hc_nvr_t* nvr = new_record();
    OK(hc_nvr_add_long(nvr, "t.k", k));
    if (k % 2 == 0) OK(hc_nvr_add_string(nvr, "t.s", "even"));
    stored[k] = store(k, nvr);
  }
}

/// Reads and frees the results. Bit k is set if object k came.
static int drain(hc_query_result_set_t* results) {
  int keys = 0;
  for (int finished = 0;;) {
    hc_oid oid;
    OK(hc_qrs_next_ez(results, &oid, NULL, &finished));
    if (finished) break;
    int k = 0;
    while (k < objects && strcmp(stored[k].oid, oid) != 0) ++k;
    CHECK(k < objects && (keys & 1 << k) == 0);
    keys |= 1 << k;
  }
  OK(hc_qrs_free(results));
  return keys;
}

static int keys_of(const char* where) {
  hc_query_result_set_t* results = NULL;
  OK(hc_query_ez(session, where, NULL, 7, 5, &results));
  return drain(results);
}

static int run(hc_pstmt_t* statement) {
  hc_query_result_set_t* results = NULL;
  OK(hc_pstmt_query_ez(statement, NULL, 0, 5, &results));
  return drain(results);
}

static void check_complete(hc_query_result_set_t* results, int expected) {
  int complete = -1;
  hc_long_t time = -1;
  OK(hc_qrs_is_query_complete(results, &complete));
  OK(hc_qrs_get_query_integrity_time(results, &time));
  EQUAL(complete, expected);
  CHECK(expected ? llabs(time - stored[0].creation_time) < 600000 : time == 0);
}

TEST(PagesFromEveryCellGiveEachObjectOnceAndStayUnderTheCeiling) {
  restart(4, 2);
  fill();
  EQUAL(keys_of("t.k >= 0"), 0xfff);
  EQUAL(cell_counts().largest_page, 5);
  hc_query_result_set_t* results = NULL;
  OK(hc_query_ez(session, "t.k < 4", NULL, 0, 2000000000, &results));
  check_complete(results, 1);
  EQUAL(drain(results), 0xf);
  EQUAL(cell_counts().largest_page, 5000);
}

TEST(TheEndLeavesTheOutputsAloneAndRepeats) {
  fill();
  hc_query_result_set_t* results = NULL;
  hc_oid oid;
  hc_nvr_t* row = oid;
  int finished = -1;
  OK(hc_query_ez(session, "t.k = 3", NULL, 0, 1, &results));
  OK(hc_qrs_next_ez(results, &oid, &row, &finished));
  CHECK(finished == 0 && row == NULL);
  for (int i = 0; i < 2; ++i) {
    row = oid;
    OK(hc_qrs_next_ez(results, &oid, &row, &finished));
    CHECK(finished == 1 && row == oid);
    SAME(oid, stored[3].oid);
  }
  OK(hc_qrs_free(results));
}

TEST(ASelectLeavesOutOnlyTheObjectsThatLackAField) {
  fill();
  hc_query_result_set_t* results = NULL;
  OK(hc_query_ez(session, "t.k >= 0", (char*[]){"t.s"}, 1, 2, &results));
  EQUAL(drain(results), 0x555);

  hc_oid oid;
  hc_nvr_t* row = NULL;
  int finished = 0;
  char expected[256];
  OK(hc_query_ez(session, "t.k = 4", (char*[]){"t.s", "system.object_size", "t.s"}, 3, 2,
                 &results));
  OK(hc_qrs_next_ez(results, &oid, &row, &finished));
  OK(hc_qrs_free(results));
  sprintf(expected, "t.s=even;system.object_size=4;system.object_id=%s;", stored[4].oid);
  SAME(consume(row), expected);
}

/// `start`, the numbers from 3 up that are not 5, and `end`.
static const char* with_long_list(const char* start, const char* end) {
  static char where[16384];
  int length = sprintf(where, "%s3", start);
  for (int n = 4; n < 1500; ++n) length += n == 5 ? 0 : sprintf(where + length, ",%d", n);
  sprintf(where + length, "%s", end);
  return where;
}

TEST(AQueryOverTheBudgetIsSplitOrNeverSent) {
  fill();
  EQUAL(keys_of(with_long_list("t.k IN (", ")")), 0xfd8);
  CHECK(cell_counts().largest_budget <= 8000);
  const long requests = cell_counts().requests;
  const char* forms[] = {"t.k NOT IN (", "CAST(t.k AS INTEGER) IN (", "t.s IS NULL OR t.k IN ("};
  for (int i = 0; i < COUNT(forms); ++i) {
    hc_query_result_set_t* results = NULL;
    GIVES(hc_query_ez(session, with_long_list(forms[i], ")"), NULL, 0, 5, &results),
          HCERR_BAD_REQUEST);
    STATUS(400, i < 2 ? "the limit is 8000" : "IS NULL");
  }
  EQUAL(cell_counts().requests, requests);
}

// t.s has a table of its own, in which the odd objects have no row. t.l shares that of t.k.
TEST(AnOrKeepsTheCellsJoinEvenWhenItIsSplit) {
  fill();
  EQUAL(keys_of("t.k < 4 OR t.s = 'none'"), 0x5);
  EQUAL(keys_of("t.k < 4 OR t.l = 1"), 0xf);
  EQUAL(keys_of("NOT (t.k >= 4 AND t.s = 'even')"), 0x5);
  EQUAL(keys_of(with_long_list("t.s = 'none' OR t.k IN (", ")")), 0x550);
  EQUAL(keys_of("3 IN (t.k, t.sub.n)"), 0);
}

TEST(ACommentIsSkipped) {
  fill();
  EQUAL(keys_of("t.k > 9 -- 500"), 0xc00);
}

TEST(TextOutsideTheGrammarIsLeftToTheCell) {
  fill();
  EQUAL(keys_of("CASE WHEN t.k < 2 THEN t.k ELSE 7 END < 5"), 0x3);
  EQUAL(keys_of("t.l IS NULL AND t.k > 9"), 0xc00);
}

TEST(AFirstPageThatFailsIsReportedByTheQueryCall) {
  const char* cases[][2] = {{"t.k = = 1", "position"},
                            {"t.kk = 1", "did you mean"},
                            {"t.note = 'a'", "not queryable"},
                            {"", "query"},
                            {"t.k = ?", "parameter"}};
  hc_query_result_set_t* results = NULL;
  for (int i = 0; i < COUNT(cases); ++i) {
    results = &results;
    GIVES(hc_query_ez(session, cases[i][0], NULL, 0, 5, &results), HCERR_BAD_REQUEST);
    CHECK(results == NULL);
    STATUS(400, cases[i][1]);
  }
  GIVES(hc_query_ez(session, "t.k = 1", (char*[]){"t.none"}, 1, 5, &results), HCERR_BAD_REQUEST);
  reconnect_with("ST5800_RETRY_FOR", "0");
  cell_inject("error,operation=query");
  GIVES(hc_query_ez(session, "t.k = 1", NULL, 0, 5, &results), HCERR_INTERNAL_SERVER_ERROR);
  CHECK(results == NULL);
}

TEST(ALaterPageIsRetriedOrReportedByNextAndAgainByFree) {
  fill();
  const int fault = cell_inject("cut_reply,operation=query,skip=1,offset=40");
  EQUAL(keys_of("t.k >= 0"), 0xfff);
  EQUAL(cell_fired(fault), 1);

  reconnect_with("ST5800_RETRY_FOR", "0");
  cell_inject("error,operation=query,skip=1,message=page two");
  hc_query_result_set_t* results = NULL;
  hc_oid oid;
  int finished = 0;
  OK(hc_query_ez(session, "t.k >= 0", NULL, 0, 1, &results));
  OK(hc_qrs_next_ez(results, &oid, NULL, &finished));
  for (int i = 0; i < 2; ++i) {
    finished = 0;
    GIVES(hc_qrs_next_ez(results, &oid, NULL, &finished), HCERR_INTERNAL_SERVER_ERROR);
    EQUAL(finished, 1);
  }
  check_complete(results, 0);
  OK(hc_delete_ez(session, &oid));
  GIVES(hc_qrs_free(results), HCERR_INTERNAL_SERVER_ERROR);
  STATUS(500, "page two");
}

TEST(AnIndexThatIsBeingRebuiltGivesItsRowsAndSaysSo) {
  fill();
  cell_inject("rebuild_index");
  hc_query_result_set_t* results = NULL;
  OK(hc_query_ez(session, "t.k >= 0", NULL, 0, 5, &results));
  check_complete(results, 0);
  EQUAL(drain(results), 0xfff);
}

TEST(AStatementBindsEachType) {
  fill();
  const struct tm date = {.tm_year = 12, .tm_mon = 3, .tm_mday = 10};
  const struct timespec instant = {-5, 7000000};
  char* names[] = {"t.s", "t.c", "t.d", "t.l", "t.dt", "t.tm", "t.ts", "t.b"};
  char* values[] = {
      "it's \\u0027", "café", "0.1", "-3", "1912-04-10", "17:26:59", "1969-12-31T23:59:55.007Z",
      "6162"};
  hc_nvr_t* nvr = NULL;
  OK(hc_nvr_create_from_string_arrays(session, &nvr, names, values, COUNT(names)));
  stored[1] = store(0, nvr);

  hc_pstmt_t* statement = NULL;
  OK(hc_pstmt_create(
      session, "t.s=? AND t.c=? AND t.d=? AND t.l=? AND t.dt=? AND t.tm=? AND t.ts=? AND t.b=?",
      &statement));
  OK(hc_pstmt_set_binary(statement, 8, (const unsigned char*)"ab", 2));
  OK(hc_pstmt_set_string(statement, 1, values[0]));
  OK(hc_pstmt_set_char(statement, 2, values[1]));
  OK(hc_pstmt_set_double(statement, 3, 0.1));
  OK(hc_pstmt_set_long(statement, 4, 3));
  OK(hc_pstmt_set_date(statement, 5, &date));
  OK(hc_pstmt_set_time(statement, 6, 1213118819));
  OK(hc_pstmt_set_timestamp(statement, 7, &instant));
  EQUAL(run(statement), 0);
  OK(hc_pstmt_set_long(statement, 4, -3));
  EQUAL(run(statement), 0x2);
  OK(hc_pstmt_free(statement));
}

TEST(ResultsOutliveTheirStatement) {
  fill();
  hc_pstmt_t* statement = NULL;
  hc_query_result_set_t* results = NULL;
  OK(hc_pstmt_create(session, "t.k < ?", &statement));
  OK(hc_pstmt_set_long(statement, 1, 8));
  OK(hc_pstmt_query_ez(statement, (char*[]){"t.s"}, 1, 1, &results));
  OK(hc_pstmt_set_long(statement, 1, 2));
  EQUAL(run(statement), 0x3);
  OK(hc_pstmt_free(statement));
  EQUAL(drain(results), 0x55);
}

TEST(AnOidBoundAsBytesMatches) {
  fill();
  hc_nvr_t* nvr = new_record();
  hc_bytearray_t id;
  OK(hc_nvr_add_from_string(nvr, "t.oid", stored[2].oid));
  OK(hc_nvr_get_binary(nvr, "t.oid", &id.len, &id.bytes));
  OK(hc_store_both_ez(session, read_pattern, &(Pattern){0}, nvr, &stored[3]));
  const struct {
    const char* where;
    int keys;
  } cases[] = {
      {"system.object_id = ?", 0x4},
      {"t.oid = ?", 0x8},
      {"t.l IS NULL AND system.object_id IN (?)", 0x4},
      {"CAST(1 AS INTEGER) = 1 AND system.object_id IS NOT NULL AND t.oid = ?", 0x8},
      {"CAST(1 AS INTEGER) = 1 AND t.s <> '?' AND ? = system.object_id", 0x4},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    hc_pstmt_t* statement = NULL;
    OK(hc_pstmt_create(session, cases[i].where, &statement));
    OK(hc_pstmt_set_binary(statement, 1, id.bytes, id.len));
    EQUAL(run(statement), cases[i].keys);
    OK(hc_pstmt_free(statement));
  }
  OK(hc_nvr_free(nvr));
}

TEST(TheSystemCacheIsAskedForHolds) {
  fill();
  hc_query_result_set_t* results = NULL;
  const long requests = cell_counts().requests;
  OK(hc_query_holds_ez(session, "queryHold case 7", 10, &results));
  EQUAL(drain(results), 0);
  EQUAL(cell_counts().requests, requests + 1);
  GIVES(hc_query_holds_ez(session, "t.k = 1", 10, &results), HCERR_BAD_REQUEST);
  STATUS(400, "Unknown query type");
  GIVES(hc_query_holds_ez(session, NULL, 10, &results), HCERR_ILLEGAL_ARGUMENT);
}

TEST(QueriesRefuseBadArgumentsAndHandles) {
  hc_query_result_set_t* results = NULL;
  hc_oid oid;
  hc_long_t time = 0;
  int flag = 0;
  GIVES(hc_query_ez(session, NULL, NULL, 0, 1, &results), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_query_ez(session, "t.k = 1", NULL, 0, 0, &results), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_query_ez(session, "t.k = 1", NULL, 0, 1, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_query_ez(session, "t.k = 1", (char*[]){NULL}, 1, 1, &results), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_query_ez(session, "t.k = 1", (char*[]){"t.k"}, 0, 1, &results),
        HCERR_MISSING_SELECT_CLAUSE);
  GIVES(hc_qrs_next_ez(NULL, &oid, NULL, &flag), HCERR_INVALID_RESULT_SET);
  EQUAL(flag, 1);
  GIVES(hc_qrs_is_query_complete(NULL, &flag), HCERR_NULL_HANDLE);
  GIVES(hc_qrs_get_query_integrity_time(NULL, &time), HCERR_NULL_HANDLE);
  GIVES(hc_qrs_free(NULL), HCERR_NULL_HANDLE);
  GIVES(hc_qrs_free(session), HCERR_INVALID_RESULT_SET);
  OK(hc_query_ez(session, "t.k = 1", NULL, 0, 1, &results));
  GIVES(hc_qrs_next_ez(results, NULL, NULL, &flag), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_qrs_next_ez(results, &oid, NULL, NULL), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_qrs_free(results));
}

TEST(StatementsRefuseBadBindingsAndHandles) {
  hc_pstmt_t* statement = NULL;
  hc_query_result_set_t* results = NULL;
  GIVES(hc_pstmt_create(session, NULL, &statement), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_pstmt_create(session, "t.k = ? OR t.l = ?", &statement));
  GIVES(hc_pstmt_set_binary(statement, 1, (const unsigned char*)"", 0), HCERR_BAD_REQUEST);
  GIVES(hc_pstmt_set_string(statement, 1, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_pstmt_set_date(statement, 1, NULL), HCERR_ILLEGAL_ARGUMENT);
  GIVES(hc_pstmt_query_ez(statement, NULL, 0, 0, &results), HCERR_ILLEGAL_ARGUMENT);
  OK(hc_pstmt_set_long(statement, 1, 1));
  OK(hc_pstmt_set_long(statement, 2000000000, 1));
  GIVES(hc_pstmt_query_ez(statement, NULL, 0, 1, &results), HCERR_BAD_REQUEST);
  STATUS(400, "where 2 was expected");
  OK(hc_pstmt_free(statement));

  for (int i = 0; i < 2; ++i) {
    hc_pstmt_t* bad = i == 0 ? NULL : session;
    const hcerr_t code = i == 0 ? HCERR_NULL_HANDLE : HCERR_INVALID_HANDLE;
    GIVES(hc_pstmt_set_string(bad, 1, "a"), code);
    GIVES(hc_pstmt_set_char(bad, 1, "a"), code);
    GIVES(hc_pstmt_set_double(bad, 1, 1), code);
    GIVES(hc_pstmt_set_long(bad, 1, 1), code);
    GIVES(hc_pstmt_set_date(bad, 1, &(struct tm){0}), code);
    GIVES(hc_pstmt_set_time(bad, 1, 1), code);
    GIVES(hc_pstmt_set_timestamp(bad, 1, &(struct timespec){0}), code);
    GIVES(hc_pstmt_set_binary(bad, 1, (const unsigned char*)"a", 1), code);
    GIVES(hc_pstmt_query_ez(bad, NULL, 0, 1, &results), code);
    GIVES(hc_pstmt_free(bad), code);
  }
}
