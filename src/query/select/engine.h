/* What the queries of one profile share. Make one engine for each profile, after profile_finish(), and a new one when
 * the profile has changed. It must outlive its queries. Not thread-safe: queries fill its caches. */
#pragma once

#include "profile/profile.h"

/* Whose code a function is. Code from a system header is a library's, wherever it was compiled. */
enum frame_kind {
    FRAME_KIND_USER,
    FRAME_KIND_LIBRARY,
    FRAME_KIND_KERNEL,
    FRAME_KIND_JIT,
    FRAME_KIND_SYNTHETIC, /* [truncated] and its like; also the root and the threads of a call tree */
    FRAME_KIND_COUNT
};

/* "user", "library", "kernel", "jit" or "synthetic". */
const char *frame_kind_name(enum frame_kind kind);

/* A metric that can be selected: one of the profile's, or `wall`, whose rows are those of `cpu` and of `wait`. */
struct query_metric {
    const char *name, *unit;
    uint32_t scale;
    uint32_t flags; /* enum metric_flags */
    int64_t total;  /* of all its rows, selected or not */
    uint64_t samples;
    const struct metric *parts[2];
    size_t part_count;
};

struct query_engine;

struct query_engine *query_engine_create(const struct profile *profile);
void query_engine_destroy(struct query_engine *engine);
void query_engine_destroy_at(struct query_engine **engine);

/* There is always one: a profile without metrics gets an empty one. */
const struct query_metric *query_engine_metrics(const struct query_engine *engine, size_t *count);

/* NULL finds the default. An unknown name gives NULL. */
const struct query_metric *query_engine_find_metric(const struct query_engine *engine, const char *name);
