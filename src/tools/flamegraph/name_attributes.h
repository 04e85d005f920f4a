/* The file of --nameattr: lines of a name and then KEY=VALUE pairs, with tabs between. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "render/svg/flame_svg.h"

struct name_attribute {
    struct flame_attributes attributes;
    struct slice title; /* replaces the tooltip */
};

/* All zeros is an empty one. */
struct name_attributes {
    struct string_table names;
    VECTOR(struct name_attribute) of_name;
};

/* `text` must outlast the result. An error gives the line. */
struct error *name_attributes_parse(struct name_attributes *attributes, struct slice text) MUST_CHECK;
void name_attributes_deinit(struct name_attributes *attributes);

/* NULL if the name has none. */
const struct name_attribute *name_attributes_find(struct name_attributes *attributes, struct slice name);
