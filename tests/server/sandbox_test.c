#include "base/clock.h"
#include "http/server/tasks/ingest.h"
#include "http/server/tasks/sandbox.h"
#include "support/check.h"

static struct sandbox sandbox;

static struct error *echo(struct buffer *answer)
{
    buffer_printf(answer, "%s", task_input_text() ?: "nothing");
    return NULL;
}

static void an_empty_message_is_a_message(UNUSED void **state)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    CLEANUP(buffer_deinit) struct buffer answer = {0};
    assert_null(task_start(&sandbox, echo, &task));
    assert_true(task_send(&task, SLICE("")));
    assert_null(task_receive(&task, &answer));
    assert_string_equal(buffer_string(&answer), "nothing");
}

/* As when the server is killed just after it has started a task. */
static void a_task_ends_if_its_input_never_comes(UNUSED void **state)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    CLEANUP(buffer_deinit) struct buffer answer = {0};
    assert_null(task_start(&sandbox, echo, &task));
    struct error *error = task_receive(&task, &answer);
    assert_non_null(error);
    assert_non_null(strstr(error->message, "ended without an answer"));
    error_destroy(error);
}

static void an_upload_with_an_empty_name_is_read(UNUSED void **state)
{
    CLEANUP(ingested_deinit) struct ingested ingested = {0};
    assert_null(ingest(&sandbox, SLICE("main;work 7\n"), "", NULL, false, &ingested));
    assert_int_equal(ingested.facts.total, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_message_is_a_message),
        cmocka_unit_test(a_task_ends_if_its_input_never_comes),
        cmocka_unit_test(an_upload_with_an_empty_name_is_read),
    };
    struct error *error = sandbox_init(&sandbox, (struct sandbox_limits){60 * NS_PER_SECOND, INT64_C(1) << 30});
    int failures = error ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
    error_destroy(error);
    sandbox_deinit(&sandbox);
    return failures;
}
