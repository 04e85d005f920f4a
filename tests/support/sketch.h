/* Small profiles written as text, and queries of them. */
#pragma once

#include "profile/builder.h"
#include "query/select/query.h"

/* A stack from "main;a+b:7;libc.so!c". Frames are root first; "+" joins a call inlined into the one before, ":N" is a
 * line of main.c, and "MODULE!" puts a function in a library of the system instead of the program. */
stack_id sketch_stack(struct profile *profile, const char *text);

/* Adds a row to a metric of nanoseconds with times; `wait` has intervals. The thread is found by its name. */
void sketch_row(struct profile *profile, const char *metric, const char *thread, const char *stack, struct row row);

struct sketch_query {
    struct query_engine *engine;
    struct query *query;
};

/* Finishes the profile and queries it. `options` is a list like "thread=a invert". */
struct error *sketch_query_init(struct sketch_query *result, struct profile *profile, const char *options) MUST_CHECK;
void sketch_query_deinit(struct sketch_query *result);

/* Checks the folded output under these options. */
#define assert_folded(profile, options, expected) check_folded(profile, options, expected, __FILE__, __LINE__)
void check_folded(struct profile *profile, const char *options, const char *expected, const char *file, int line);
