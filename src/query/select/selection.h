/* What to select from a profile and how to reshape it, as the user typed it. docs/reports.md gives the meaning.
 * All zeros selects every row of the default metric. A selection owns its strings. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

enum transform_kind {
    TRANSFORM_FOCUS_SUBTREE,
    TRANSFORM_FOCUS_CALL,
    TRANSFORM_EXCLUDE_SUBTREE,
    TRANSFORM_EXCLUDE_CALL,
    TRANSFORM_KIND_COUNT
};

struct transform {
    enum transform_kind kind;
    char *pattern; /* a function or a call path; see query/select/pattern.h */
};

typedef VECTOR(char *) owned_strings;

struct slowness {
    enum { SLOWER_THAN_NOTHING, SLOWER_THAN_LENGTH, SLOWER_THAN_PERCENTILE } kind;
    int64_t amount; /* nanoseconds, or millionths of the instances */
};

struct selection {
    char *metric;                              /* NULL for the default */
    owned_strings threads, processes, modules; /* globs; a row must match one of each list that has any */
    owned_strings labels;                      /* KEY=GLOB; a row must match one for each key */
    bool has_from, has_to;
    int64_t from_ns, to_ns; /* from the start of the run; `to_ns` is excluded */
    char *zone;             /* a name or a glob: only the time within its instances; or NULL */
    struct slowness slower_than;

    bool no_inline, merge_templates, merge_threads, hide_library;
    VECTOR(struct transform) transforms;
    bool collapse_recursion, invert;
};

void selection_deinit(struct selection *selection);

/* `copy` is overwritten, not freed. */
void selection_copy(struct selection *copy, const struct selection *selection);

/* Applies one option by its name without dashes, such as ("thread", "worker-*") or ("invert", NULL). */
struct error *selection_set(struct selection *selection, const char *option, const char *value) MUST_CHECK;

void selection_add_transform(struct selection *selection, enum transform_kind kind, const char *pattern);

/* Empties one of the lists. */
void owned_strings_clear(owned_strings *strings);

/* The option's name without dashes, such as "focus-subtree". */
const char *transform_option_name(enum transform_kind kind);

/* Calls `visit` for each option that selection_set() needs to make this selection again. `value` is NULL for a flag. */
typedef void selection_visitor(void *context, const char *option, const char *value);
void selection_visit(const struct selection *selection, selection_visitor *visit, void *context);

/* Appends those options, quoted for a shell, each after a space: ` --thread 'worker-*' --invert`. */
void selection_append_options(const struct selection *selection, struct buffer *out);

/* For a page, which holds what `cut` leaves and opens on `shown`: the switches stay the reader's to change, as far as
 * no transform depends on them. Both borrow the strings of `whole`. */
void selection_split(const struct selection *whole, struct selection *cut, struct selection *shown);

/* Whether it has no option at all. */
bool selection_is_empty(const struct selection *selection);

/* Whether it can drop a row for its stack. */
bool selection_drops_stacks(const struct selection *selection);
