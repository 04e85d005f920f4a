/* The names to offer when the user typed one that is unknown or ambiguous. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"

struct candidates {
    struct slice typed;
    struct string_table seen;
    VECTOR(struct candidate {
        const char *name;
        unsigned distance;
    })
    list;
};

/* With nothing typed, all are equally near. */
void candidates_init(struct candidates *candidates, struct slice typed);
void candidates_deinit(struct candidates *candidates);

/* Copies the name. Empty and repeated ones are ignored. */
void candidates_offer(struct candidates *candidates, struct slice name);

/* Lists the nearest few in the error's advice: under `all_heading` if they are all there are, else under
 * `nearest_heading`. Returns `error`. */
struct error *candidates_advise(struct candidates *candidates, struct error *error, const char *all_heading,
                                const char *nearest_heading);
