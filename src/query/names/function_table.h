/* The names and kinds of a profile's functions, and the functions of a name. Names are worked out when first needed. */
#pragma once

#include "query/names/frame_kind.h"

/* The name of function 0, which holds the rows that have no frame, or none left. */
#define FRAME_NO_STACK "[no stack]"

enum name_form { NAME_FULL, NAME_LINKAGE, NAME_SHORT, NAME_FORM_COUNT };

struct function_table {
    const struct profile *profile;
    uint32_t count; /* of the functions that the profile had at the start; annotation adds more */
    bool *in_use;   /* by some location: naming a profile afterwards leaves its earlier functions behind */
    uint8_t *kinds; /* enum frame_kind */

    /* Private. */
    const char **short_names;
    function_id *templates;
    struct name_index {
        struct id_index heads;
        function_id *next; /* namesakes, as a list */
    } indexes[NAME_FORM_COUNT];
    struct arena text;
};

void function_table_init(struct function_table *table, const struct profile *profile);
void function_table_deinit(struct function_table *table);

const char *function_table_name(struct function_table *table, function_id id, enum name_form form);

/* The first function in use that is an instance of the same template, in a module of the same name; or itself. */
function_id function_table_template(struct function_table *table, function_id function);

/* Appends the functions in use that have this name, in which ':' may stand for ';'. */
void function_table_find(struct function_table *table, struct slice name, enum name_form form, u32_vector *found);
