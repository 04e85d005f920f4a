/* Measures a command, perhaps several times, or running processes for a while. */
#pragma once

#include "tools/stat/figures.h"

struct measurement_request {
    const char *const *command; /* followed by NULL; or NULL. Beside `pids` it only sets how long to count */
    u32_vector pids;
    int64_t duration_ns; /* for `pids`; 0 for as long as they run */
    int64_t runs;
};

struct measurement {
    figure_list figures;
    size_t runs;     /* fewer than were asked for, after a signal */
    int exit_status; /* the first that was not 0, as a shell gives it */
};

/* `measurement` starts as all zeros but its figures. If the command cannot be run, the exit status is 126 or 127. */
struct error *measurement_take(struct measurement *measurement, const struct measurement_request *request) MUST_CHECK;
