/* V8's CPU and heap profiles, as a .cpuprofile or .heapprofile file holds them, or a trace in chunks. */
#pragma once

#include "formats/import/importer.h"
#include "formats/import/json/json_value.h"

/* All zeros is an empty profile. */
struct v8_profile {
    VECTOR(struct v8_node) nodes;
    VECTOR(struct v8_sample) samples;
    struct u64_map node_numbers; /* by id */
    int64_t time_ns;             /* of the last sample so far, from the start */
    int64_t start_ns;
};

void v8_profile_deinit(struct v8_profile *v8);

/* Adds the nodes and samples of a whole profile, or of a chunk, whose `time_deltas` lie apart from it. */
void v8_profile_add(struct v8_profile *v8, struct import *import, const struct json_value *object,
                    const struct json_value *time_deltas);

/* Adds the rows: each sample counts once, and lasts until the next. */
struct error *v8_profile_finish(struct v8_profile *v8, struct import *import, thread_id thread) MUST_CHECK;

/* A trace's "stackFrames" are such a tree too, without samples. The key of a frame is json_as_key() of its id. */
struct error *v8_profile_read_stack_frames(struct v8_profile *v8, struct import *import, const struct json_value *table)
    MUST_CHECK;
stack_id v8_profile_stack(const struct v8_profile *v8, uint64_t key);
