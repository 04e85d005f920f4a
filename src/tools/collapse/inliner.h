/* --inline: the chain of inlined calls at a frame, from its binary, named as `addr2line -C -f -i -s` names them. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/string_table.h"
#include "binary/search/debug_search.h"

/* Any thread may use it. */
struct inliner {
    pthread_mutex_t lock;
    struct debug_search search;
    bool with_lines;
    struct string_table paths;
    VECTOR(struct inliner_module) modules; /* by path */
};

/* `debug_folders` is borrowed. */
void inliner_init(struct inliner *inliner, string_vector debug_folders, bool with_lines);
void inliner_deinit(struct inliner *inliner);

/* Appends "OUTER;...;INNER" for a frame line of perf script. False if its binary is not here, or does not fit it. */
bool inliner_append(struct inliner *inliner, struct slice line, struct buffer *out);
