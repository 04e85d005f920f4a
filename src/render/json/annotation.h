/* An annotation as JSON. */
#pragma once

#include "query/annotate/annotation.h"

/* One object and a newline. `warnings` are messages. */
void annotation_write_json(const struct query *query, const struct annotation *annotation,
                           enum annotation_layout layout, const string_vector *warnings, struct buffer *out);
