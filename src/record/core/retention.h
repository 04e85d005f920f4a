/* --keep-last: bounds a recording's file. Once it holds twice the time to keep, a thread copies it without the older
 * rows, spans, counters and markers, and the copy takes its place. Names, stacks and texts stay. */
#pragma once

#include "record/core/output.h"

struct file_retention;

/* Refuses an output that is not a regular file. `output` is open, and must outlast it. */
struct error *retention_create(struct record_output *output, int64_t kept_ns, struct file_retention **retention)
    MUST_CHECK;
void retention_destroy(struct file_retention *retention);

/* Takes the place of sear_writer_flush(), and drops the profile's rows. After a cut, the run starts there, and its
 * counts of samples are of what remains. With `is_last` the file is cut at once, to the time to keep. */
struct error *retention_flush(struct file_retention *retention, struct profile *profile, bool is_last) MUST_CHECK;
