/* The page that `sear` leaves beside a profile, `sear convert --to html` writes and `sear view` serves. */
#pragma once

#include "query/select/query.h"
#include "render/page/html_page.h"

/* Adds the disassembly of the embedded code to `profile`, which must be finished, and appends the page to `out`. */
void html_export(struct profile *profile, const struct html_page_options *options, struct buffer *out);

/* The same for a profile that a selection was cut from. The files that it came from are not named, since a command
 * would not give the page's figures for them. */
void html_export_part(struct profile *part, struct html_page_options options, struct buffer *out);

/* The page of only what `query` selects from `profile`. */
struct error *html_export_selected(struct profile *profile, const struct query *query, const char *const *files,
                                   struct buffer *out) MUST_CHECK;
