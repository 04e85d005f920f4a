/* The tables of engines and other sources, and the ones that a recording runs. */
#pragma once

#include "record/core/source.h"

struct running_source {
    const struct source_type *type;
    void *state;
};

typedef VECTOR(struct running_source) source_list;

/* Creates the engine that the options name, or the best that works here, and every other source that they ask for. The
 * profile is told which engine it is, and why it is not a better one. */
struct error *sources_create(source_list *sources, struct recording *recording) MUST_CHECK;
void sources_destroy(source_list *sources);

/* Each calls its namesake in every source. */
struct error *sources_before_fork(const source_list *sources) MUST_CHECK;
struct error *sources_attach(const source_list *sources) MUST_CHECK;
void sources_set_paused(const source_list *sources, bool paused);
void sources_take_pause_requests(const source_list *sources, bool *paused);
void sources_answer_pause_requests(const source_list *sources);
void sources_tick(const source_list *sources, int64_t time_ns);
void sources_finish(const source_list *sources);

/* Each value of --engine in turn, then NULL. */
const char *sources_engine_name(size_t index);
