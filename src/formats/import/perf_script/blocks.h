/* perf script text in blocks of whole samples, which several threads may take and scan at once. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "formats/import/importer.h"
#include "formats/import/perf_script/syntax.h"

/* What scanning a block found, besides its samples. Line numbers count from 1 in the block. */
struct perf_block_result {
    uint64_t line_count, skipped_count, skipped_line, cut_line, error_line;
    const char *skipped_why;
    char *skipped_text;
    struct error *error;
};

/* Start with all zeros. */
struct perf_block {
    struct buffer storage;
    struct slice text;
    uint64_t index;
    struct perf_block_result result; /* the scanner fills it */
};

struct perf_blocks {
    struct import *import;
    struct perf_script_layout layout;

    /* Private. */
    pthread_mutex_t lock;
    struct buffer carried;                    /* the start of the next block */
    VECTOR(struct perf_block_result) results; /* by index */
    bool ended;
};

void perf_blocks_init(struct perf_blocks *blocks, struct import *import);

/* Takes the results of the block that `block` holds, if any, and puts the next in its place. After false, `block` holds
 * nothing to free. An error in any block ends the reading for all. */
bool perf_blocks_next(struct perf_blocks *blocks, struct perf_block *block);

/* Once no thread is reading: tells the import of skipped lines and a cut, frees all, and returns the first error. */
struct error *perf_blocks_finish(struct perf_blocks *blocks) MUST_CHECK;
