/* What the text and the JSON of the locks view share. */
#pragma once

#include "query/waits/locks.h"
#include "render/views/view.h"

/* In the order of --sort, with the idle ones last. */
void report_find_locks(const struct report *report, struct lock_table *table);

void report_json_locks(const struct report *report, struct json *json);
