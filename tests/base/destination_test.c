#include "base/destination.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "support/check.h"
#include "support/scratch.h"

enum { FOLDERS = 2000 };

static void *make_folders(void *scratch)
{
    for (int i = 0; i < FOLDERS; i++) {
        AUTO_FREE char *path = string_printf("%s/%d", (char *)scratch, i);
        if (mkdir(path, 0700) != 0)
            abort();
    }
    return NULL;
}

static void a_folder_that_is_being_made_is_missing_or_entered(void **state)
{
    pthread_t maker;
    assert_int_equal(pthread_create(&maker, NULL, make_folders, *state), 0);
    int other_failures = 0;
    for (int i = 0; i < FOLDERS;) {
        AUTO_FREE char *path = string_printf("%s/%d/file", (char *)*state, i);
        CLEANUP(destination_deinit) struct destination place = {0};
        struct error *error = destination_find(&place, path);
        bool is_missing = error && error->system_code == ENOENT;
        other_failures += error && !is_missing;
        i += !is_missing;
        error_destroy(error);
    }
    pthread_join(maker, NULL);
    assert_int_equal(other_failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(a_folder_that_is_being_made_is_missing_or_entered)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
