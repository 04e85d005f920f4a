/* The threads of a profile, from events that are made up here. */
#include "process/tracker.h"

#include "profile/builder.h"
#include "support/check.h"

static void test_renaming_the_first_thread_renames_the_process_in_every_thread(UNUSED void **state)
{
    struct profile *profile = profile_create();
    struct tracker *tracker = tracker_create(profile, &(struct tracker_options){.live = false});
    struct task_moment first = {100, 100, 1}, second = {100, 101, 2};
    tracker_exec(tracker, first, SLICE("before"));
    tracker_fork(tracker, second, first.pid, first.tid);
    thread_id threads[] = {tracker_thread(tracker, first), tracker_thread(tracker, second)};

    tracker_rename(tracker, first, SLICE("after"));
    assert_string_equal(profile_text(profile, profile->threads.items[threads[0]].name), "after");
    assert_string_equal(profile_text(profile, profile->threads.items[threads[1]].name), "before");
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        assert_string_equal(profile_text(profile, profile->threads.items[threads[i]].process_name), "after");
    tracker_destroy(tracker);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_renaming_the_first_thread_renames_the_process_in_every_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
