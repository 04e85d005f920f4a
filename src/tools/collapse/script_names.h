/* The names that stackcollapse-perf.pl makes of commands and frames. Its oddities are kept, since users' scripts and
 * stored baselines depend on its exact lines. */
#pragma once

#include "base/buffer.h"
#include "formats/import/perf_script/syntax.h"
#include "tools/collapse/collapse.h"

/* Appends what follows a command: nothing, "-PID" or "-PID/TID". An empty id is unknown. */
void script_append_ids(struct buffer *out, const struct collapse_options *options, struct slice pid, struct slice tid);

/* Appends the root frame of a sample. The script ends the command at the first number, even one that is part of it. */
void script_append_root(struct buffer *out, const struct collapse_options *options, const struct perf_header *header);

/* Whether the script sees the header's event and period. It counts any other sample as 1, whatever its event. */
bool script_sees_event(const struct perf_header *header);

/* Appends what a frame line becomes: a name, or several with ';' between. `source` is the line below it, or empty.
 * False for a frame that the script leaves out. */
bool script_append_frame(struct buffer *out, const struct collapse_options *options, struct slice line,
                         struct slice source, bool is_java);
