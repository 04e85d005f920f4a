/* The sections of the summary. Each starts with an empty line, but the first; one with nothing to say adds nothing. */
#pragma once

#include "query/trees/own_code.h"
#include "views/heading.h"

/* The run, and how far its profile can be trusted. */
void summary_add_run(struct report *report);

/* What was denied, or would add more. An ordinary user gets these on every run, so they come last. */
void summary_add_notes(struct report *report);

/* The costliest functions, and their spread over ranks. */
void summary_add_functions(struct report *report);
void summary_add_ranks(struct report *report);

void summary_add_waits(struct report *report);
void summary_add_heap(struct report *report);

/* Colours a share by its size. */
cell_getter get_heat;

/* All of the user's functions, the costliest first. */
const own_cost_table *summary_own_costs(struct report *report);

extern const struct table_type summary_table, own_code_table, hottest_table, top_modules_table, code_kinds_table,
    wait_classes_table, waiting_table, idle_table;
