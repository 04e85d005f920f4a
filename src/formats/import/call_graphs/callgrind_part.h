/* The costs of one part of a callgrind file: one dump of one thread. Repeated lines are summed as they come. */
#pragma once

#include "formats/importer.h"

/* As the file spells them. */
struct callgrind_name {
    string_id object, file, name;
};

struct callgrind_place {
    uint32_t function;
    string_id file;
    uint32_t line;
    uint64_t address;
};

/* Start with `{.import = import}`. */
struct callgrind_part {
    struct import *import;
    VECTOR(struct metric *) metrics; /* one for each event */
    bool is_valgrinds, is_own;       /* who wrote it */
    uint64_t first_total;            /* of the first event */

    VECTOR(struct callgrind_function) functions;
    VECTOR(struct callgrind_line) lines;
    VECTOR(int64_t) costs; /* for each line, one for each event */
    struct id_index function_index, line_index;
};

void callgrind_part_deinit(struct callgrind_part *part);

/* The function's number. One that is only ever called, as when a call names the wrong file, stands for the function
 * of its name that `has_costs`. */
uint32_t callgrind_part_function(struct callgrind_part *part, struct callgrind_name name, bool has_costs);

struct error *callgrind_part_add_self(struct callgrind_part *part, struct callgrind_place place, const int64_t *costs)
    MUST_CHECK;
void callgrind_part_add_call(struct callgrind_part *part, struct callgrind_place site, uint32_t callee, uint64_t count,
                             const int64_t *costs);

/* Adds the part's stacks to the profile, and leaves it empty but for `metrics`. */
struct error *callgrind_part_finish(struct callgrind_part *part, thread_id thread) MUST_CHECK;
