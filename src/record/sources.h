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

/* Calls one function of `struct source_type` in each source that has it. The second returns at a failure, like TRY. */
#define SOURCES_CALL(sources, function, ...)                                                                           \
    vector_for_each (source_, sources) {                                                                               \
        if (source_->type->function)                                                                                   \
            source_->type->function(source_->state, ##__VA_ARGS__);                                                    \
    }
#define SOURCES_TRY(sources, function)                                                                                 \
    vector_for_each (source_, sources) {                                                                               \
        if (source_->type->function)                                                                                   \
            TRY(source_->type->function(source_->state));                                                              \
    }

/* Each value of --engine in turn, then NULL. */
const char *sources_engine_name(size_t index);
