/* The kernel's tracepoints, as tracefs describes them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "record/sources/trace/layout.h"

struct tracepoint_field {
    char *name;
    enum { FIELD_NUMBER, FIELD_POINTER, FIELD_CHARACTERS, FIELD_STRING, FIELD_BYTES } type;
    uint16_t offset, size;
    bool is_signed;
};

/* All zeros is none. */
struct tracepoint {
    char *name; /* "sched:sched_switch" */
    uint64_t id;
    VECTOR(struct tracepoint_field) fields; /* without those that all have */
};

typedef VECTOR(struct tracepoint) tracepoint_list;

/* Appends those that match GROUP:NAME or NAME, which may be globs. */
struct error *tracepoints_find(struct slice pattern, tracepoint_list *found) MUST_CHECK;
void tracepoint_deinit(struct tracepoint *tracepoint);

/* Of GROUP/NAME; 0 if it cannot be read. */
uint64_t tracepoint_id(const char *path);

/* `binned_field` is 1 plus the index of the field for the histogram, or 0. */
struct error *tracepoint_make_rule(const struct tracepoint *tracepoint, unsigned binned_field, struct probe_rule *rule)
    MUST_CHECK;
