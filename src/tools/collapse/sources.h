/* The two ways in which a file is collapsed. */
#pragma once

#include "formats/import/importer.h"
#include "tools/collapse/collapse.h"

struct collapse {
    const struct collapse_options *options;
    struct stack_counts *counts;
    char *first_event; /* of the first perf script text that had one; it holds for later files */
};

/* Reads perf script text to its end. The import's profile stays empty. */
struct error *collapse_script(struct collapse *collapse, struct import *import) MUST_CHECK;

struct error *collapse_profile(struct collapse *collapse, const struct profile *profile) MUST_CHECK;
