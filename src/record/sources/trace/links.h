/* What attaches the tracing programs. Each link is a descriptor and nothing else, so all go when we do, however we end.
 */
#pragma once

#include "record/sources/trace/program.h"

/* Start with the first three. */
struct trace_links {
    const struct trace_program *program;
    const struct probe_set *probes;
    const struct recording *recording;

    VECTOR(int) fds;
    size_t child_count; /* that needed probes of their own, and got them only once they ran */
};

enum { MAX_PROBED_CHILDREN = 64 };

struct error *trace_links_attach(struct trace_links *links) MUST_CHECK;

/* Where a function is probed process by process: adds a child. */
void trace_links_add_child(struct trace_links *links, uint32_t pid);

/* May be called again. */
void trace_links_close(struct trace_links *links);
