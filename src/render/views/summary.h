/* The sections of the summary. Each starts with an empty line, but the first; one with nothing to say writes nothing.
 */
#pragma once

#include "query/findings/findings.h"
#include "query/trees/own_code.h"
#include "render/views/heading.h"

/* What several sections need. */
struct summary {
    const struct report *report;
    own_cost_table own_costs;
    struct findings findings;
    bool only_waits; /* the few samples of CPU time that there are tell nothing */
};

/* The run, and how far its profile can be trusted. */
void summary_write_run(const struct report *report);
void summary_write_warnings(const struct report *report);

/* What was denied, or would add more. An ordinary user gets these on every run, so they come last. */
void summary_write_notes(const struct report *report);

void summary_write_calls(const struct summary *summary);
void summary_write_findings(const struct summary *summary);
void summary_write_heap(const struct summary *summary);
void summary_write_ranks(const struct summary *summary);
void summary_write_waits(const struct summary *summary);
void summary_write_zones(const struct summary *summary);

/* The metric's name and `title`, then `remark` if it fits, then the table. */
void summary_write_section(const struct report *report, const char *title, const char *remark,
                           const struct table *table);

/* The costliest functions. */
void summary_write_functions(const struct summary *summary);
void summary_write_functions_json(const struct report *report, struct json *json);
