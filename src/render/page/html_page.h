/* The viewer as one HTML file that works offline. Native builds only. Commands call formats/export/html_export.h, which
 * adds the disassembly first. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct selection;

/* One run of a comparison. */
struct page_run {
    bool is_new; /* else it is of the base */
    struct profile *profile;
    const char *file; /* for the command lines that the page shows; or NULL */
};

/* All zeros is fine. */
struct html_page_options {
    const struct selection *selection; /* what the page shows at first. It takes nothing out of the profile */
    const char *const *files;          /* the profile's files, followed by NULL, for the command lines that it shows */
    const char *home;                  /* where the logo leads, on a server; or NULL */

    /* With runs of both sides, the page opens on their comparison, and its other views show the page's own profile.
     * That must be the last of the runs, and of the new side. */
    const struct page_run *runs;
    size_t run_count;
};

/* Where it is false, the page holds the SVG flame graph instead of the profile, and cannot follow a recording. */
extern const bool html_page_has_viewer;

/* Appends the page. The profile goes in as uncompressed chunks, in one gzip member, in base64. */
void html_page_write(struct profile *profile, const struct html_page_options *options, struct buffer *out);

/* A page with no profile, which fetches it piece by piece from the server that it came from. */
void html_page_write_follower(const struct html_page_options *options, struct buffer *out);
