/* The parts of the view of traced calls. */
#pragma once

#include "query/traced/calls.h"
#include "render/views/summary.h"

/* Those that --hist asks for. */
void calls_write_histograms(const struct report *report, const call_table *calls, size_t limit);

void calls_write_json(const struct report *report, struct json *json);
