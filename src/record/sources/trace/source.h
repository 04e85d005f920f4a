/* The source of `sear trace`. It runs beside an engine, or else alone. */
#pragma once

#include "record/core/source.h"

extern const struct source_type trace_source;

/* Fails without the privilege to trace, and says what does not need it. */
struct error *trace_source_check(void) MUST_CHECK;
