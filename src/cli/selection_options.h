/* The options for selecting and reshaping, which every command that reads profiles shares.
 *
 *     struct settings { struct selection selection; ... };
 *     static const struct option_group groups[] = {..., SELECTION_OPTION_GROUP(struct settings, selection), {0}};
 *
 * selection_append_options() is the way back to a command line. */
#pragma once

#include "options/options.h"
#include "query/select/selection.h"

extern const struct option_spec selection_options[];
void selection_options_release(void *selection);

#define SELECTION_OPTION_GROUP(settings, field)                                                                        \
    {                                                                                                                  \
        "Selecting and reshaping", selection_options, offsetof(settings, field), selection_options_release             \
    }
