/* Finds the samples in blocks of perf script text. Each thread has a scanner of its own.
 *
 * Nearly every frame line has been seen before, and is followed by the line that followed it last time. So the scanner
 * keeps each distinct line with its latest successor. A right guess costs one memcmp(), with no search for the line's
 * end and no hashing; a wrong one costs one lookup. A line is parsed only when it is new. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "formats/import/importer.h"
#include "formats/import/perf_script/syntax.h"

/* The text in blocks of whole samples, which several threads may take and scan at once. */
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

/* Once no thread is reading: tells the import of skipped lines and a cut, frees all, and returns the first error. */
struct error *perf_blocks_finish(struct perf_blocks *blocks) MUST_CHECK;

/* A distinct line. It lasts until the scanner's next block. */
struct perf_line {
    struct perf_line *next;
    struct perf_line *with_source; /* this frame together with the source line that last followed it */
    struct perf_line *source;      /* of such a pair */
    uint32_t size, size_with_end;
    uint32_t kind;
    uint32_t memo, shortcut; /* for what the scanner's user makes of the line; 0 at first */
    char text[];
};

static inline struct slice perf_line_text(const struct perf_line *line)
{
    return (struct slice){line->text, line->size};
}

struct perf_script_sample {
    struct perf_header header;
    VECTOR(struct perf_line *) frames; /* leaf first */
    bool is_cut;                       /* the file ends before its outer frames */
};

/* Set the first four fields, and leave the rest zero. */
struct perf_scanner {
    struct error *(*on_sample)(void *context, const struct perf_script_sample *sample);
    void (*on_other)(void *context, struct slice text); /* a comment, or a PERF_RECORD_; may be NULL */
    void (*on_forget)(void *context);                   /* every line is gone, with its memo */
    void *context;

    uint64_t block_index; /* of the block being scanned */

    /* Private. */
    struct u64_map lines;
    struct arena line_storage;
    size_t line_bytes;
    struct perf_script_sample sample;
};

/* Scans blocks until there are no more. Faults, and errors of `on_sample`, go to `blocks`. */
void perf_scanner_run(struct perf_scanner *scanner, struct perf_blocks *blocks);
