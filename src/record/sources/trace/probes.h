/* What a recording traces: the options, resolved and checked before anything is loaded. */
#pragma once

#include "record/sources/trace/functions.h"
#include "record/sources/trace/tracepoints.h"

enum probe_type { PROBE_SYSCALL, PROBE_FUNCTION, PROBE_KERNEL_FUNCTION, PROBE_TRACEPOINT, PROBE_TYPE_COUNT };

/* A probe's index is its number in layout.h. */
struct probe {
    enum probe_type type;
    char *name; /* NULL unless it is traced */
    struct probe_rule rule;
    const char *file; /* of a function's source; or NULL */
    uint32_t line;
    struct tracepoint tracepoint;
};

/* An instruction that gets a uprobe. */
struct probe_site {
    const struct traced_binary *binary;
    uint64_t offset; /* in the file */
    uint16_t probe;
    bool enters, leaves;
};

/* All zeros is empty. It must not move. */
struct probe_set {
    struct probe probes[PROBE_COUNT];
    size_t other_count;
    bool has_type[PROBE_TYPE_COUNT];
    VECTOR(struct probe_site) sites;
    binary_list binaries;
    struct debug_search debug_search;
};

/* Whether or not it fails, call probe_set_deinit(). */
struct error *probe_set_init(struct probe_set *set, const struct recording *recording) MUST_CHECK;
void probe_set_deinit(struct probe_set *set);

/* Takes the kernel's refusal to probe one of its functions, and returns an error that says why. */
struct error *kernel_function_explain(const char *name, struct error *refusal);
