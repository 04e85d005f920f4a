/* The storage layer. It is the embedded store's, or with SEAR_TEST_CATALOG and SEAR_TEST_BLOBS that of PostgreSQL
 * and S3, which tests/cluster starts. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "http/common/timestamp.h"
#include "http/server/store/audit.h"
#include "http/server/store/profiles.h"
#include "http/server/store/retention.h"
#include "http/server/store/rollups.h"
#include "http/server/store/schedules.h"
#include "http/server/store/schema.h"
#include "http/server/store/tokens.h"
#include "support/check.h"
#include "support/scratch.h"

static struct store store;

/* Each test gets an empty database, and a prefix of its own. */
static void open_shared_store(const char *url, const char *bucket)
{
    struct database *database;
    assert_ok(database_create_postgres(url, &database));
    assert_ok(database_write(database, SQL_WRITE, "DROP SCHEMA public CASCADE", SQL_NO_VALUES));
    assert_ok(database_write(database, SQL_WRITE, "CREATE SCHEMA public", SQL_NO_VALUES));
    database_destroy(database);
    AUTO_FREE char *blobs = string_printf("%s/%s", bucket, id_random().text);
    assert_ok(store_open_shared(&store, (struct store_address){url, blobs}));
}

static int open_store(void **state)
{
    scratch_create(state);
    const char *url = getenv("SEAR_TEST_CATALOG");
    if (url)
        open_shared_store(url, getenv("SEAR_TEST_BLOBS"));
    else
        assert_ok(store_open_embedded(&store, *state));
    return 0;
}

static int close_store(void **state)
{
    store_deinit(&store);
    return scratch_remove(state);
}

#define store_test(function) cmocka_unit_test_setup_teardown(function, open_store, close_store)

static bool add(struct stored_profile profile, const char *content)
{
    bool is_new;
    assert_ok(profiles_add(&store, &profile, slice_from_string(content), &is_new));
    return is_new;
}

static void assert_ids(struct profile_filter filter, int64_t limit, const char *expected)
{
    CLEANUP(record_list_deinit) profile_list list = {0};
    CLEANUP(buffer_deinit) struct buffer ids = {0};
    assert_ok(profiles_list(&store, &filter, limit, &list));
    vector_for_each (profile, &list)
        buffer_append_string(&ids, profile->id);
    assert_string_equal(buffer_string(&ids), expected);
}

static size_t claim(const char *kind, int64_t lease_ms, job_list *jobs)
{
    record_list_deinit(jobs);
    assert_ok(jobs_claim(store.catalog, kind, lease_ms, 7, jobs));
    return jobs->count;
}

static void add_job(const char *kind, const char *subject)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    assert_ok(sql_begin(store.catalog, SQL_WRITE_LAZY, &sql));
    assert_ok(job_add(sql, kind, subject, 0));
    assert_ok(sql_commit(sql));
}

static void blobs_come_back_until_removed(UNUSED void **state)
{
    CLEANUP(buffer_deinit) struct buffer content = {0};
    assert_ok(store.blobs->put(store.blobs, "a/b/c.sear", SLICE("one\0two")));
    assert_ok(store.blobs->get(store.blobs, "a/b/c.sear", &content));
    assert_true(slice_equals(buffer_slice(&content), SLICE("one\0two")));
    assert_ok(store.blobs->remove(store.blobs, "a/b/c.sear"));
    assert_ok(store.blobs->remove(store.blobs, "a/b/c.sear"));
    struct error *error = store.blobs->get(store.blobs, "a/b/c.sear", &content);
    assert_int_equal(error->system_code, ENOENT);
    error_destroy(error);
}

static void a_second_profile_of_one_id_leaves_only_a_blob_to_discard(UNUSED void **state)
{
    assert_true(add((struct stored_profile){"a", "it's \"text\"; --", .total = INT64_MAX}, "first"));
    assert_false(add((struct stored_profile){"a", "other"}, "second"));
    CLEANUP(record_list_deinit) profile_list found = {0};
    assert_ok(profiles_find(&store, "a", &found));
    assert_string_equal(found.items->service, "it's \"text\"; --");
    assert_int_equal(found.items->total, INT64_MAX);

    CLEANUP(record_list_deinit) job_list jobs = {0};
    CLEANUP(buffer_deinit) struct buffer both = {0};
    assert_int_equal(claim(JOB_DISCARD, 60000, &jobs), 1);
    assert_ok(store.blobs->get(store.blobs, found.items->blob_key, &both));
    assert_ok(store.blobs->get(store.blobs, jobs.items->subject, &both));
    assert_string_equal(buffer_string(&both), "firstsecond");
}

static void a_blob_that_is_being_discarded_cannot_be_kept(UNUSED void **state)
{
    AUTO_FREE char *key = NULL;
    CLEANUP(record_list_deinit) job_list jobs = {0};
    assert_ok(store_stage_blob(&store, "profiles", SLICE("late"), &key));
    assert_int_equal(claim(JOB_DISCARD, 60000, &jobs), 0);
    store_abandon_blob(&store, key);
    assert_int_equal(claim(JOB_DISCARD, 60000, &jobs), 1);
    CLEANUP(sql_end) struct sql *sql = NULL;
    assert_ok(sql_begin(store.catalog, SQL_WRITE, &sql));
    assert_error(store_keep_blob(sql, key), "took over");
}

static void filters_pages_and_series(UNUSED void **state)
{
    add((struct stored_profile){"a", "web", 1000, 100, .labels = "v=1\nzone=x\n", .cpu_ns = 50 * NS_PER_MS}, "-");
    add((struct stored_profile){"b", "web", 2000, 100, .labels = "v=2\nzone=x\n", .cpu_ns = 70 * NS_PER_MS}, "-");
    add((struct stored_profile){"c", "db", 2000, .agent = "one", .schedule = "s", .flagged = 1}, "-");
    add((struct stored_profile){"d", "web", 2500, 100}, "-");
    assert_ids((struct profile_filter){0}, 9, "dcba");
    assert_ids((struct profile_filter){.before_ms = 2000, .before_id = "c"}, 1, "b");
    assert_ids((struct profile_filter){.service = "web", .from_ms = 2000, .to_ms = 2500}, 9, "b");
    assert_ids((struct profile_filter){.labels = {(const char *[]){"zone=x", "v=1"}, 2}}, 9, "a");
    assert_ids((struct profile_filter){.ids = {(const char *[]){"a", "d", "z"}, 3}}, 9, "da");
    assert_ids((struct profile_filter){.agent = "one", .schedule = "s", .only_flagged = true}, 9, "c");

    CLEANUP(record_list_deinit) series_list points = {0};
    assert_ok(profiles_series(&store, &(struct profile_filter){.service = "web"}, 1000, &points));
    assert_int_equal(points.count, 2);
    struct series_point *last = vector_last(&points);
    assert_true(last->time_ms == 2000 && last->profiles == 2 && last->cpu_ms == 70 && last->duration_ms == 100);
}

/* One profile a millisecond, of two services in turn. */
static void a_long_series_has_each_profile_once(UNUSED void **state)
{
    enum { ROWS = 3 * SERIES_STRETCH_ROWS, STEP_MS = 300 };
    CLEANUP(sql_end) struct sql *sql = NULL;
    assert_ok(sql_begin(store.catalog, SQL_WRITE_LAZY, &sql));
    for (int row = 0; row < ROWS; row++) {
        AUTO_FREE char *id = string_printf("%d", row);
        struct stored_profile profile = {id, row % 2 ? "db" : "web", row, 1, .cpu_ns = 2 * NS_PER_MS};
        assert_ok(record_insert(sql, &stored_profile_type, &profile, ""));
    }
    assert_ok(sql_commit(sql));
    sql_end(&sql);

    static const int64_t ranges_ms[][2] = {{0, 0}, {10, ROWS - 10}, {0, SERIES_STRETCH_ROWS + 2}};
    for (size_t i = 0; i < ARRAY_COUNT(ranges_ms); i++) {
        struct profile_filter filter = {.from_ms = ranges_ms[i][0], .to_ms = ranges_ms[i][1]};
        CLEANUP(record_list_deinit) series_list points = {0};
        assert_ok(profiles_series(&store, &filter, STEP_MS, &points));
        int64_t to_ms = filter.to_ms ?: ROWS, steps = (to_ms + STEP_MS - 1) / STEP_MS;
        assert_int_equal(points.count, 2 * steps);
        for (int64_t at = 0; at < 2 * steps; at++) {
            const struct series_point *point = &points.items[at];
            int64_t start_ms = MAX(at % steps * STEP_MS, filter.from_ms);
            int64_t end_ms = MIN((at % steps + 1) * STEP_MS, to_ms);
            assert_string_equal(point->service, at < steps ? "db" : "web");
            assert_int_equal(point->time_ms, start_ms + (at < steps));
            assert_int_equal(2 * point->profiles, end_ms - start_ms);
            assert_int_equal(point->cpu_ms, end_ms - start_ms);
        }
    }
}

static void the_profile_before_is_of_the_same_host_if_there_is_one(UNUSED void **state)
{
    add((struct stored_profile){"a", .time_ms = 1, .schedule = "s", .host = "one"}, "-");
    add((struct stored_profile){"b", .time_ms = 2, .schedule = "s", .host = "two"}, "-");
    add((struct stored_profile){"c", .time_ms = 3, .schedule = "other", .host = "one"}, "-");
    CLEANUP(record_list_deinit) profile_list found = {0};
    struct stored_profile next = {.time_ms = 4, .schedule = "s", .host = "one"};
    assert_ok(profiles_find_previous(&store, &next, &found));
    next.host = "three";
    assert_ok(profiles_find_previous(&store, &next, &found));
    assert_int_equal(found.count, 2);
    assert_string_equal(found.items[0].id, "a");
    assert_string_equal(found.items[1].id, "b");
}

static void retention_goes_by_upload(UNUSED void **state)
{
    add((struct stored_profile){"a", .time_ms = 4, .uploaded_ms = 1000}, "12345");
    add((struct stored_profile){"b", .time_ms = 3, .uploaded_ms = 2000}, "12345");
    add((struct stored_profile){"c", .time_ms = 2, .uploaded_ms = 3000}, "12345");
    add((struct stored_profile){"d", .time_ms = 1, .uploaded_ms = 4000}, "12345");
    assert_ok(retention_apply(&store, (struct retention_limits){0}, 9000));
    assert_ids((struct profile_filter){0}, 9, "abcd");
    assert_ok(retention_apply(&store, (struct retention_limits){.age_ns = 7 * NS_PER_SECOND}, 9000));
    assert_ids((struct profile_filter){0}, 9, "bcd");
    assert_ok(retention_apply(&store, (struct retention_limits){.bytes = 10}, 9000));
    assert_ids((struct profile_filter){0}, 9, "cd");
    CLEANUP(record_list_deinit) job_list jobs = {0};
    assert_int_equal(claim(JOB_DISCARD, 60000, &jobs), 2);
}

enum { JOB_COUNT = 100 };

static void *claim_all(void *context)
{
    atomic_int *counts = context;
    for (size_t round = 0; round < JOB_COUNT; round++) {
        CLEANUP(record_list_deinit) job_list jobs = {0};
        error_destroy(jobs_claim(store.catalog, "test", 600000, 7, &jobs));
        vector_for_each (job, &jobs)
            counts[strtol(job->subject, NULL, 10)]++;
    }
    return NULL;
}

static void each_job_is_claimed_once(UNUSED void **state)
{
    static atomic_int counts[JOB_COUNT];
    for (int i = 0; i < JOB_COUNT; i++) {
        AUTO_FREE char *subject = string_printf("%d", i);
        add_job("test", subject);
    }
    pthread_t threads[4];
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        pthread_create(&threads[i], NULL, claim_all, counts);
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < JOB_COUNT; i++)
        assert_int_equal(counts[i], 1);
}

static void a_lapsed_claim_cannot_finish(UNUSED void **state)
{
    CLEANUP(record_list_deinit) job_list first = {0};
    CLEANUP(record_list_deinit) job_list second = {0};
    add_job("test", "");
    assert_int_equal(claim("test", -1, &first), 1);
    assert_int_equal(claim("test", 60000, &second), 1);
    CLEANUP(sql_end) struct sql *sql = NULL;
    bool is_ours;
    assert_ok(sql_begin(store.catalog, SQL_WRITE, &sql));
    assert_ok(job_finish(sql, first.items, &is_ours));
    assert_false(is_ours);
    assert_ok(job_finish(sql, second.items, &is_ours));
    assert_true(is_ours);
}

static void a_job_that_is_hastened_while_it_runs_comes_again_afterwards(UNUSED void **state)
{
    CLEANUP(record_list_deinit) job_list running = {0};
    CLEANUP(record_list_deinit) job_list jobs = {0};
    add_job("test", "");
    assert_int_equal(claim("test", 60000, &running), 1);
    assert_ok(job_hasten(store.catalog, "test", ""));
    assert_int_equal(claim("test", 60000, &jobs), 0);
    assert_ok(job_postpone(store.catalog, running.items, TIMESTAMP_MAX_MS));
    assert_int_equal(claim("test", 60000, &jobs), 1);
    assert_ok(job_postpone(store.catalog, jobs.items, TIMESTAMP_MAX_MS));
    assert_int_equal(claim("test", 60000, &jobs), 0);
}

static void sessions_end_with_their_time_or_their_token(UNUSED void **state)
{
    struct secret secret = secret_create(), live = secret_create(), lapsed = secret_create();
    bool done;
    assert_ok(tokens_add(store.catalog, "ci", "read", &secret, &done));
    assert_ok(tokens_add(store.catalog, "ci", "admin", &live, &done));
    assert_false(done);
    CLEANUP(record_list_deinit) token_list found = {0};
    assert_ok(tokens_find(store.catalog, secret.text, &found));
    assert_ok(sessions_add(store.catalog, found.items, &live, 60000));
    assert_ok(sessions_add(store.catalog, found.items, &lapsed, -1));
    assert_ok(tokens_find_by_session(store.catalog, lapsed.text, &found));
    assert_int_equal(found.count, 1);
    assert_ok(tokens_find_by_session(store.catalog, live.text, &found));
    assert_int_equal(found.count, 2);
    assert_ok(tokens_revoke(store.catalog, "ci", NULL, &done));
    assert_ok(tokens_find_by_session(store.catalog, live.text, &found));
    assert_int_equal(found.count, 2);
}

static void an_agent_reports_only_on_its_own_schedules(UNUSED void **state)
{
    bool is_new;
    assert_ok(schedules_add(store.catalog, &(struct schedule){"mine", "one"}, &is_new));
    assert_ok(schedules_add(store.catalog, &(struct schedule){"theirs", "two"}, &is_new));
    struct schedule_run runs[] = {
        {"mine", .time_ms = 1, "old"}, {"theirs", .time_ms = 1, "forged"}, {"mine", .time_ms = 2, "new"}};
    assert_ok(schedules_note_poll(store.catalog, &(struct heartbeat){"one", "host"}, runs, ARRAY_COUNT(runs)));
    CLEANUP(record_list_deinit) schedule_run_list failures = {0};
    assert_ok(schedules_list_failures(store.catalog, &failures));
    assert_int_equal(failures.count, 1);
    assert_string_equal(failures.items->error, "new");
}

static void migrations_apply_once_and_whole(UNUSED void **state)
{
    const char *steps[] = {"CREATE TABLE t (a BIGINT); INSERT INTO t VALUES (1);", "INSERT INTO t VALUES (10);",
                           "INSERT INTO t VALUES (100); NONSENSE;"};
    assert_ok(database_write(store.catalog, SQL_WRITE, "DELETE FROM schema_versions", SQL_NO_VALUES));
    assert_ok(schema_apply(store.catalog, steps, 1));
    assert_ok(schema_apply(store.catalog, steps, 2));
    assert_ok(schema_apply(store.catalog, steps, 2));
    assert_error(schema_apply(store.catalog, steps, 3), "cannot migrate the catalog to version 3");
    assert_error(schema_apply(store.catalog, steps, 1), "schema is version 2, and this sear knows up to 1");
    CLEANUP(sql_end) struct sql *sql = NULL;
    int64_t sum;
    assert_ok(sql_begin(store.catalog, SQL_READ, &sql));
    assert_ok(sql_query(sql, "SELECT SUM(a) FROM t", SQL_NO_VALUES, sql_integer_reader(&sum)));
    assert_int_equal(sum, 11);
}

static void a_listing_has_one_folder_whole(UNUSED void **state)
{
    assert_ok(store.blobs->put(store.blobs, "a/b/one", SLICE("1")));
    assert_ok(store.blobs->put(store.blobs, "a/empty", SLICE("")));
    assert_ok(store.blobs->put(store.blobs, "ab/other", SLICE("123")));
    CLEANUP(record_list_deinit) blob_list blobs = {0};
    assert_ok(store.blobs->list(store.blobs, "none", &blobs));
    assert_ok(store.blobs->list(store.blobs, "a", &blobs));
    assert_int_equal(blobs.count, 2);
    vector_for_each (blob, &blobs)
        assert_string_equal(blob->blob_key, blob->bytes == 1 ? "a/b/one" : "a/empty");
}

static void an_audit_finds_what_is_lost_or_stray(UNUSED void **state)
{
    add((struct stored_profile){"a", .time_ms = 3}, "kept");
    add((struct stored_profile){"b", .time_ms = 2}, "missing");
    add((struct stored_profile){"c", .time_ms = 1}, "cut short");
    CLEANUP(record_list_deinit) profile_list all = {0};
    AUTO_FREE char *staged = NULL;
    assert_ok(profiles_list(&store, &(struct profile_filter){0}, 9, &all));
    assert_ok(store.blobs->remove(store.blobs, all.items[1].blob_key));
    assert_ok(store.blobs->put(store.blobs, all.items[2].blob_key, SLICE("cut")));
    assert_ok(store.blobs->put(store.blobs, "profiles/zz/stray", SLICE("-")));
    assert_ok(store_stage_blob(&store, PROFILE_FOLDER, SLICE("on its way"), &staged));

    CLEANUP(audit_deinit) struct audit first = {0};
    CLEANUP(audit_deinit) struct audit second = {0};
    assert_ok(audit_run(&store, &first));
    assert_true(first.checked == 3 && first.lost.count == 2 && first.strays.count == 1);
    assert_ok(audit_repair(&store, &first));
    assert_ids((struct profile_filter){0}, 9, "a");
    assert_ok(audit_run(&store, &second));
    assert_true(second.checked == 1 && !second.lost.count && !second.strays.count);
}

/* Each part's content, and a space. */
static void assert_cover(int64_t from_ms, int64_t to_ms, const char *expected)
{
    CLEANUP(record_list_deinit) range_part_list parts = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    assert_ok(rollups_cover(store.catalog, (struct service_range){"a b", from_ms, to_ms}, DAY_MS, 99, &parts));
    vector_for_each (part, &parts) {
        assert_ok(store.blobs->get(store.blobs, part->blob_key, &text));
        buffer_append_char(&text, ' ');
    }
    assert_string_equal(buffer_string(&text), expected);
}

static void save_rollup(const char *subject, const char *content, const struct stored_profile *meanwhile)
{
    struct job job = {JOB_ROLL_UP, subject};
    CLEANUP(record_list_deinit) rollup_list found = {0};
    assert_ok(rollups_find(store.catalog, &job, &found));
    assert_int_equal(found.count, 1);
    if (meanwhile)
        add(*meanwhile, meanwhile->id);
    assert_ok(rollups_save(&store, &job, found.items, 2, slice_from_string(content)));
}

static void a_rollup_counts_only_while_its_profiles_are_unchanged(UNUSED void **state)
{
    add((struct stored_profile){"a", "a b", 0}, "a");
    add((struct stored_profile){"b", "a b", HOUR_MS - 1}, "b");
    add((struct stored_profile){"c", "a b", HOUR_MS}, "c");
    add((struct stored_profile){"d", "a b", DAY_MS}, "d");
    save_rollup("3600000 0 a b", "hour", NULL);
    assert_cover(0, INT64_MAX, "d c hour ");
    save_rollup("86400000 0 a b", "day", NULL);
    add((struct stored_profile){"x", "other", 5}, "x");
    assert_cover(0, INT64_MAX, "d day ");
    assert_cover(0, DAY_MS, "day ");
    assert_cover(0, DAY_MS - 1, "c hour ");
    assert_cover(1, DAY_MS, "c b ");

    add((struct stored_profile){"e", "a b", 2 * HOUR_MS}, "e");
    assert_cover(0, DAY_MS, "e c hour ");
    save_rollup("86400000 0 a b", "overtaken", &(struct stored_profile){"f", "a b", 3 * HOUR_MS});
    assert_cover(0, DAY_MS, "f e c hour ");
    save_rollup("86400000 0 a b", "again", NULL);
    assert_cover(0, DAY_MS, "again ");

    CLEANUP(record_list_deinit) profile_list found = {0};
    assert_ok(profiles_find(&store, "a", &found));
    assert_ok(profiles_remove(&store, found.items, 1));
    assert_cover(0, DAY_MS, "f e c b ");
    save_rollup("3600000 0 a b", "", NULL);
    assert_cover(0, DAY_MS, "f e c b ");
    CLEANUP(audit_deinit) struct audit audit = {0};
    assert_ok(audit_run(&store, &audit));
    assert_true(!audit.lost.count && !audit.strays.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(blobs_come_back_until_removed),
        store_test(a_second_profile_of_one_id_leaves_only_a_blob_to_discard),
        store_test(a_blob_that_is_being_discarded_cannot_be_kept),
        store_test(filters_pages_and_series),
        store_test(a_long_series_has_each_profile_once),
        store_test(the_profile_before_is_of_the_same_host_if_there_is_one),
        store_test(retention_goes_by_upload),
        store_test(each_job_is_claimed_once),
        store_test(a_lapsed_claim_cannot_finish),
        store_test(a_job_that_is_hastened_while_it_runs_comes_again_afterwards),
        store_test(sessions_end_with_their_time_or_their_token),
        store_test(an_agent_reports_only_on_its_own_schedules),
        store_test(migrations_apply_once_and_whole),
        store_test(a_listing_has_one_folder_whole),
        store_test(an_audit_finds_what_is_lost_or_stray),
        store_test(a_rollup_counts_only_while_its_profiles_are_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
