#include "tests/capi/harness.h"

#include <pthread.h>

enum { threads = 400, size = 20000 };
static pthread_barrier_t in_step;

static void store_and_read_back(hc_session_t* own, long key) {
  hc_nvr_t* nvr = NULL;
  hc_system_record_t record;
  OK(hc_nvr_create(own, 1, &nvr));
  OK(hc_nvr_add_long(nvr, "t.k", key));
  OK(hc_store_both_ez(own, read_pattern, &(Pattern){.at = key, .end = size}, nvr, &record));
  OK(hc_nvr_free(nvr));

  Pattern got = {.at = key};
  OK(hc_retrieve_ez(own, check_pattern, &got, &record.oid));
  CHECK(got.at == size && got.wrong_bytes == 0);

  char where[32];
  hc_query_result_set_t* results = NULL;
  hc_oid found = "";
  int finished = 0;
  sprintf(where, "t.k = %ld", key);
  OK(hc_query_ez(own, where, NULL, 0, 10, &results));
  OK(hc_qrs_next_ez(results, &found, NULL, &finished));
  SAME(found, record.oid);
  OK(hc_qrs_free(results));
}

static void* work(void* number) {
  hc_session_t* own = NULL;
  OK(hc_session_create_ez("127.0.0.1", port, &own));
  pthread_barrier_wait(&in_step);
  pthread_barrier_wait(&in_step);
  store_and_read_back(own, (long)number);
  store_and_read_back(own, (long)number + threads);
  OK(hc_session_free(own));
  return NULL;
}

TEST(FourHundredSessionsShareOneGovernorThroughAFailover) {
  restart(4, 1);
  reconnect_with("ST5800_NODES", "2");
  pthread_t workers[threads];
  pthread_barrier_init(&in_step, NULL, threads + 1);
  cell_inject("delay,operation=schema,delay=100ms,count=always");  // So that requests overlap.
  for (long i = 0; i < threads; ++i) EQUAL(pthread_create(&workers[i], NULL, work, (void*)i), 0);
  pthread_barrier_wait(&in_step);
  CHECK(cell_counts().peak_requests > 1 && cell_counts().peak_requests <= 2L * 25);
  const int outage = cell_inject("refuse,operation=store,skip=100");
  pthread_barrier_wait(&in_step);

  // The port closes under the stores in flight, and opens on nodes that are still starting.
  while (cell_fired(outage) == 0) usleep(1000);
  usleep(300000);
  cell_stop_node(0);
  cell_clear_faults();
  const int starting = cell_inject("not_ready,count=100");

  for (int i = 0; i < threads; ++i) pthread_join(workers[i], NULL);
  pthread_barrier_destroy(&in_step);
  CHECK(cell_fired(starting) > 0);
  EQUAL(cell_counts().records, 2L * threads);
}

static long cancel_this_thread(void* cookie, char* buffer, long length) {
  pthread_cancel(pthread_self());
  pthread_testcancel();
  return check_pattern(cookie, buffer, length);
}

static void* retrieve_until_cancelled(void* got) {
  hc_system_record_t record = store(size, NULL);
  OK(hc_retrieve_ez(session, cancel_this_thread, got, &record.oid));
  return NULL;
}

TEST(CancellingAThreadWaitsForItsCall) {
  Pattern got = {0};
  pthread_t thread;
  EQUAL(pthread_create(&thread, NULL, retrieve_until_cancelled, &got), 0);
  pthread_join(thread, NULL);
  EQUAL(got.at, size);
}
