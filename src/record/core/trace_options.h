/* What `sear trace` asks for. It lies outside record/sources/trace, which a build without BPF leaves out. */
#pragma once

#include "base/slice.h"
#include "base/vector.h"

enum { TRACE_ARGUMENTS = 6 };

/* With none of the four lists, every system call is traced. */
struct trace_options {
    string_vector syscalls, tracepoints, kernel_functions; /* each item is a list with commas */
    string_vector functions;                               /* F or FILE:F */

    int64_t slower_than_ns;   /* faster calls are counted, but get no line, span or stack; 0 for no limit */
    unsigned binned_argument; /* 1 plus N for --hist argN; or 0 */

    /* Takes whole lines, on the recording thread. NULL for no log. */
    void (*write_log)(void *context, struct slice lines);
    void *log_context;
};

/* The stacks inside a function's calls come from samples, so an engine runs beside the probes. */
static inline bool trace_options_need_samples(const struct trace_options *options)
{
    return options->functions.count || options->kernel_functions.count;
}
