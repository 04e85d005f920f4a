/* The names of a profile's functions, and the functions of a name. Everything is computed when first needed. */
#pragma once

#include "profile/profile.h"

enum name_form { NAME_FULL, NAME_LINKAGE, NAME_SHORT, NAME_FORM_COUNT };

struct function_names {
    const struct profile *profile;
    uint32_t count; /* of the functions that the profile had at the start; annotation adds more */
    bool *in_use;   /* by some location: naming a profile afterwards leaves its earlier functions behind */
    const char **short_names;
    function_id *templates;
    struct name_index {
        struct id_index heads;
        function_id *next; /* namesakes, as a list */
    } indexes[NAME_FORM_COUNT];
    struct arena text;
};

void function_names_init(struct function_names *names, const struct profile *profile);
void function_names_deinit(struct function_names *names);

const char *function_names_get(struct function_names *names, function_id id, enum name_form form);

/* The first function in use that is an instance of the same template, in a module of the same name; or itself. */
function_id function_names_template(struct function_names *names, function_id function);

/* Appends the functions in use that have this name, in which ':' may stand for ';'. */
void function_names_find(struct function_names *names, struct slice name, enum name_form form, u32_vector *found);
