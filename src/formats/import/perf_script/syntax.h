/* The lines that `perf script` prints. Its -F option chooses the fields, but their order is fixed:
 *
 *     COMMAND PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: DETAILS ADDRESS SYMBOL+OFFSET (MODULE)
 *
 * With call chains the last three move to lines of their own, leaf first, each perhaps followed by its source line. */
#pragma once

#include "base/slice.h"

enum perf_field {
    PERF_FIELD_COMMAND = 1 << 0,
    PERF_FIELD_PID = 1 << 1,
    PERF_FIELD_TID = 1 << 2, /* a lone id: it is the pid with -F pid, but nothing shows that */
    PERF_FIELD_CPU = 1 << 3,
    PERF_FIELD_TIME = 1 << 4,
    PERF_FIELD_PERIOD = 1 << 5,
    PERF_FIELD_EVENT = 1 << 6,
    PERF_FIELD_FRAME = 1 << 7,
};

/* The first line of a sample. */
struct perf_header {
    unsigned fields; /* enum perf_field */
    struct slice line, command, event, details, frame;
    uint32_t pid, tid, cpu; /* 0 for perf's -1 */
    int64_t time_ns, period;
};

struct perf_frame {
    uint64_t address;
    struct slice address_text;
    struct slice symbol; /* without its offset; empty if it is unknown or was not printed */
    struct slice module; /* likewise */
    bool has_module_field, is_inlined;
};

bool perf_frame_parse(struct slice line, struct perf_frame *frame);

/* "  file.c:12", "  libc.so.6[3a1b0]" or "  ??:0", perhaps with " (inlined)". */
struct perf_source {
    struct slice file; /* empty if it is unknown */
    uint32_t line;
    bool is_inlined;
};

bool perf_source_parse(struct slice line, struct perf_source *source);

/* Whether it holds fields that follow a call chain, such as registers, branches or source code. */
bool perf_line_is_trailer(struct slice line);

/* What the first sample shows of a file. */
struct perf_script_layout {
    unsigned fields; /* of its header; 0 if samples have none, and only blank lines part them */
    bool is_certain, has_chains, has_modules;
};

/* False if `start` holds no sample. */
bool perf_layout_detect(struct slice start, struct perf_script_layout *layout);

/* Whether `line` starts a sample in a file of this layout. */
bool perf_layout_header(const struct perf_script_layout *layout, struct slice line, struct perf_header *header);
