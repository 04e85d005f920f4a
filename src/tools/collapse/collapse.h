/* Folds samples into the lines that stackcollapse-perf.pl prints. perf script text never becomes a profile: it is
 * counted as it streams by, on several threads. Other formats are loaded, and keep sear's display names. */
#pragma once

#include "formats/import/load.h"
#include "tools/collapse/stack_counts.h"

/* The script's options. */
struct collapse_options {
    bool pid, tid;     /* after the command */
    bool kernel, jit;  /* add _[k] and _[j] */
    bool addresses;    /* of frames without a symbol */
    bool inlines;      /* ask the binaries for inlined calls */
    bool context;      /* with `inlines`, add each call's file and line */
    bool source_lines; /* add those that the input has */
    const char *event; /* the only one to count; NULL for the first */
};

/* Adds the files to `counts`. Warnings are added to `warnings`, on failure too. */
struct error *collapse_files(const char *const *paths, size_t path_count, const struct collapse_options *options,
                             const struct load_options *load, struct load_warnings *warnings,
                             struct stack_counts *counts) MUST_CHECK;
