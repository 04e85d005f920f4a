#include "cli/code_options.h"

#include <string.h>

static struct error *store_source_map(const struct option_spec *option, const char *value, void *field)
{
    if (!strchr(value, '='))
        return error_create(ERROR_USAGE, "'%s' is not OLD=NEW", value);
    return option_store_strings(option, value, field);
}

/* In the order of enum assembly_syntax. */
static const char *const syntaxes[] = {"intel", "att", NULL};

const struct option_spec code_options[] = {
    {"source-map", 0, "OLD=NEW", "read sources that were below the folder OLD from NEW; may be repeated",
     store_source_map, offsetof(struct code_loading_options, source_maps), .stores_vector = true},
    {"syntax", 0, "SYNTAX", "of x86 assembly: intel (the default) or att", option_store_choice,
     offsetof(struct code_loading_options, syntax), syntaxes},
    {0},
};
