#include "formats/export/html_export.h"

#include "binary/disasm/disassembly.h"
#include "profile/builder.h"
#include "query/extract/extract.h"

void html_export(struct profile *profile, const struct html_page_options *options, struct buffer *out)
{
    /* Without a disassembler, the page still lists the costly addresses. */
    error_destroy(disassemble_profile(profile));
    html_page_write(profile, options, out);
}

void html_export_part(struct profile *part, struct html_page_options options, struct buffer *out)
{
    profile_add_note(part, NOTE_INFO, "This page holds only a selected part of the profile",
                     "For the commands that it shows, Export saves that part as a .sear file");
    options.files = (const char *const[]){"FILE", NULL};
    html_export(part, &options, out);
}

struct error *html_export_selected(struct profile *profile, const struct query *query, const char *const *files,
                                   struct buffer *out)
{
    struct selection cut, shown;
    selection_split(&query->selection, &cut, &shown);
    struct html_page_options options = {&shown, files};
    if (selection_is_empty(&cut)) {
        html_export(profile, &options, out);
        return NULL;
    }
    CLEANUP(query_destroy_at) struct query *cutting = NULL;
    CLEANUP(profile_destroy_at) struct profile *part = NULL;
    TRY(query_create(query->engine, &cut, &cutting));
    TRY(query_extract(cutting, &part));
    html_export_part(part, options, out);
    return NULL;
}
