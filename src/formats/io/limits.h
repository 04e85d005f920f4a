/* What foreign input may ask of sear. docs/importing.md lists these. Past one, reading stops with an error. */
#pragma once

#include "base/macros.h"

enum {
    LIMIT_LINE_BYTES = 64 << 20,    /* a line, or any other single piece of text */
    LIMIT_SAMPLE_BYTES = 256 << 20, /* the lines of one sample of perf script */
    LIMIT_STACK_DEPTH = 1 << 20,    /* frames in a stack */
    LIMIT_NESTING = 10000,          /* levels of JSON or XML */
    LIMIT_METRICS = 256,            /* events or value types in one file */
    LIMIT_COMPRESSION_LAYERS = 3,
    LIMIT_ZSTD_WINDOW_BITS = 27, /* the memory that a few bytes of header may claim */

    /* Compressed input may grow to LIMIT_EXPANSION times its size, or to LIMIT_EXPANSION_FLOOR if that is more. */
    LIMIT_EXPANSION = 1000,
    LIMIT_EXPANSION_FLOOR = 256 << 20,
};

/* Input that must be held whole, and is compressed or comes from a pipe. */
#define LIMIT_WHOLE_INPUT_BYTES (UINT64_C(2) << 30)
