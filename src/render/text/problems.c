#include "render/text/problems.h"

#include "render/text/text.h"

void problems_write(const struct query *query, struct file_names files, struct buffer *out)
{
    CLEANUP(findings_deinit) struct findings findings;
    query_findings(query, files, &findings);
    vector_for_each (finding, &findings.list) {
        if (!finding->site.file || !finding->site.line)
            continue;
        AUTO_FREE char *line =
            string_printf("%s:%u: warning: %s. %s [sear-%s]", profile_text(query->profile, finding->site.file),
                          finding->site.line, finding->text, finding->advice, finding_kind_name(finding->kind));
        text_append_escaped(out, slice_from_string(line));
        buffer_append_char(out, '\n');
    }
}
