/* `sear diff --run`: recording two commands in turn. */
#pragma once

#include "base/error.h"
#include "query/diff/comparison.h"
#include "record/core/options.h"

typedef VECTOR(struct profile *) profile_vector;

struct diff_recording {
    string_vector commands;           /* by side, for `sh -c` */
    int64_t run_count, warm_up_count; /* of each side */
    const char *keep;                 /* a folder for the recordings; or NULL */
    struct record_options record;
};

/* Appends each side's profiles, which the caller destroys, on failure too. A run that fails ends it, and its output is
 * printed. Shows its progress if stderr is a terminal. */
struct error *diff_record(const struct diff_recording *recording, profile_vector profiles[DIFF_SIDES]) MUST_CHECK;
