/* The views of `sear report`, as text and as JSON. The bare form's summary is report_write_text() with view NULL. */
#pragma once

#include "query/select/query.h"
#include "render/json.h"
#include "views/model/options.h"

/* The name of each view in turn, then NULL. */
const char *report_view_name(size_t index);

/* Refuses an unknown view or sort key, or a missing function, before any profile is read. */
struct error *report_check_options(const struct report_options *options) MUST_CHECK;

struct error *report_write_text(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;

/* One object and a newline. */
struct error *report_write_json(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;
