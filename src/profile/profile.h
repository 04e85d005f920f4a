/* The model that every source fills and every view reads: interned tables and columns of integers.
 *
 * Read the tables directly, by id; add to them through builder.h. Entry 0 of each interned table is all zeros and means
 * "none". An entry refers only to entries that exist already, so a parent's id is below its child's. Times are
 * CLOCK_MONOTONIC nanoseconds; an import keeps its own clock. Not thread-safe. */
#pragma once

#include "profile/activity.h"
#include "profile/code.h"
#include "profile/metric.h"
#include "profile/run.h"

enum module_kind {
    MODULE_UNKNOWN,
    MODULE_USER,      /* the user's own program or library */
    MODULE_SYSTEM,    /* a library of the system, or the vDSO */
    MODULE_KERNEL,    /* the kernel, or one of its modules */
    MODULE_JIT,       /* code made at run time */
    MODULE_SYNTHETIC, /* no code: holds [truncated] and its like */
    MODULE_KIND_COUNT
};

struct module {
    string_id path;
    string_id name;     /* the path's last part */
    string_id build_id; /* in lower-case hex, or 0 */
    uint32_t kind;      /* enum module_kind */
};

enum function_flags {
    FUNCTION_LOCAL = 1 << 0,   /* a static function, so `file` is part of its identity */
    FUNCTION_UNNAMED = 1 << 1, /* code without a symbol: its name is MODULE+0xSTART */
};

/* Identified by the module's name and the linkage name, so that builds match and overloads differ. */
struct function {
    module_id module;
    string_id linkage_name; /* without clone suffixes; the same as `name` where there is none */
    string_id name;         /* demangled and qualified, without return type or parameters */
    string_id file;         /* where it is defined, or 0 */
    uint32_t line;
    uint32_t flags; /* enum function_flags */
};

/* A line of a function, and one link of an inline chain. The chain runs from the innermost inlined call out to the
 * function that owns the machine code; each outer link has the line of its call. */
struct symbol {
    symbol_id inlined_into; /* 0 for the outermost */
    function_id function;
    string_id file;
    uint32_t line; /* 0 if unknown */
};

struct location {
    uint64_t address; /* ELF virtual address (for a caller, the return address minus 1); 0 if unknown */
    module_id module;
    symbol_id symbol; /* never 0 after profile_finish() */
    bool born_named;  /* its symbol is part of its identity; see profile_intern_location() */
};

/* A node of the trie of stacks. Stack 0 is the empty stack. */
struct stack {
    stack_id parent;
    location_id location;
};

enum label_kind { LABEL_TEXT, LABEL_NUMBER, LABEL_STACK, LABEL_THREAD, LABEL_KIND_COUNT };

/* One link of a list of labels. Of two links with one key, the nearer to the head holds. */
struct label {
    labels_id rest;
    string_id key;
    uint32_t kind; /* enum label_kind */
    int64_t value; /* a string_id, a number, a stack_id or a thread_id */
};

/* Thread 0 stands for input that has no threads. */
struct thread {
    uint32_t pid, tid; /* 0 if unknown */
    string_id name, process_name;
    labels_id labels;
    int64_t start_ns, end_ns; /* 0 if unknown */
};

struct profile {
    struct string_table strings;
    VECTOR(struct module) modules;
    VECTOR(struct function) functions;
    VECTOR(struct symbol) symbols;
    VECTOR(struct location) locations;
    VECTOR(struct stack) stacks;
    VECTOR(struct label) labels;
    VECTOR(struct thread) threads;
    VECTOR(struct span_kind) span_kinds;

    /* The tables below have no entry for "none". */
    VECTOR(struct metric *) metrics;
    VECTOR(struct span) spans;
    VECTOR(struct call_sum) call_sums;
    VECTOR(struct counter_value) counter_values;
    VECTOR(struct marker) markers;
    VECTOR(struct code) codes;
    VECTOR(struct code_mark) code_marks;
    VECTOR(struct instruction) instructions;
    VECTOR(struct source) sources;
    VECTOR(struct note) notes;

    struct run run;
    struct quality quality;

    /* Entries changed since the encoder last wrote. */
    u32_vector renamed_locations, changed_threads;

    /* The builder's; each covers a prefix of its table, and catches up when asked. */
    struct {
        struct id_index modules, functions, symbols, locations, stacks, labels, threads, span_kinds;
    } index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* A scope guard: `CLEANUP(profile_destroy_at) struct profile *profile = profile_create();`. */
void profile_destroy_at(struct profile **profile);

/* Valid until the profile is destroyed. Foreign text: it may hold any bytes. */
static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return string_table_get(&profile->strings, id).data;
}

static inline struct slice profile_slice(const struct profile *profile, string_id id)
{
    return string_table_get(&profile->strings, id);
}

/* The innermost at a location. */
static inline function_id profile_location_function(const struct profile *profile, location_id location)
{
    return profile->symbols.items[profile->locations.items[location].symbol].function;
}

static inline bool profile_function_is_unnamed(const struct profile *profile, function_id function)
{
    return profile->functions.items[function].flags & FUNCTION_UNNAMED;
}

/* The metric of this name, or NULL. "cpu" also finds imported CPU time. */
struct metric *profile_find_metric(const struct profile *profile, const char *name);

/* The metric flagged as the default, else the first; NULL if there is none. */
struct metric *profile_default_metric(const struct profile *profile);

/* The label with this key in a list, or NULL. */
const struct label *profile_find_label(const struct profile *profile, labels_id labels, const char *key);

/* Its value; 0 if there is none, or it is of another kind. */
int64_t profile_label_value(const struct profile *profile, labels_id labels, const char *key, enum label_kind kind);

static inline string_id profile_label_text(const struct profile *profile, labels_id labels, const char *key)
{
    return (string_id)profile_label_value(profile, labels, key, LABEL_TEXT);
}

/* Names of the synthetic frames. */
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_UNSAMPLED "[unsampled]"
#define FRAME_UNKNOWN "[unknown]"
