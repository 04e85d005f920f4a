#pragma once

#include "record/core/source.h"

/* A CPU-time timer in each thread, set by the preloaded runtime. It needs no permission at all. */
extern const struct source_type timer_engine;
